"""Agreements between processes, as file locks: the kernel undoes them when the holder dies."""

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import lock_descriptor

from modeshift.errors import StateError

_TAKING_TRIES = 500
_ASKING_TRIES = 10
_RETRY_S = 0.002


def claim_state_dir(state_dir: Path) -> AbstractContextManager[None]:
    """Held by the daemon for as long as it runs."""
    return _hold(state_dir / "daemon.lock", f"another daemon is running on {state_dir}")


def daemon_is_running(state_dir: Path) -> bool:
    return _is_held(state_dir / "daemon.lock", _ASKING_TRIES)


def request_port(state_dir: Path, beam: str) -> AbstractContextManager[None]:
    """While this is held, the daemon leaves the beam's port alone."""
    return _hold(_port_lock(state_dir, beam), f"another command is using the sensor of {beam}")


def port_is_requested(state_dir: Path, beam: str) -> bool:
    """For the daemon, which alone asks, and must not wait."""
    return _is_held(_port_lock(state_dir, beam), tries=1)


def _port_lock(state_dir: Path, beam: str) -> Path:
    return state_dir / f"{beam}.port-lock"


@contextmanager
def _hold(path: Path, taken: str) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Read-only suffices for a lock, so it does not matter which user made the file.
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o644)
    except OSError as error:
        raise StateError(f"cannot use `state_dir` {path.parent}: {error.strerror}") from error
    try:
        if not _take(descriptor, _TAKING_TRIES):
            raise StateError(taken)
        yield
    finally:
        os.close(descriptor)


def _is_held(path: Path, tries: int) -> bool:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError:
        return False
    try:
        return not _take(descriptor, tries)
    finally:
        os.close(descriptor)


def _take(descriptor: int, tries: int) -> bool:
    """Asking whether a lock is held takes it for an instant, so one refusal proves nothing."""
    for _ in range(tries - 1):
        if lock_descriptor(descriptor, blocking=False):
            return True
        time.sleep(_RETRY_S)
    return lock_descriptor(descriptor, blocking=False)
