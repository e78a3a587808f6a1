"""Agreements between processes, as file locks: the kernel undoes them when the holder dies."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from modeshift.errors import StateError

_PATIENCE_S = 1.0


def claim_state_dir(state_dir: Path) -> AbstractContextManager[None]:
    """Held by the daemon for as long as it runs."""
    return _hold(state_dir / "daemon.lock", f"another daemon is running on {state_dir}")


def daemon_is_running(state_dir: Path) -> bool:
    return _is_held(state_dir / "daemon.lock")


def request_port(state_dir: Path, beam: str) -> AbstractContextManager[None]:
    """While this is held, the daemon leaves the beam's port alone."""
    return _hold(_port_lock(state_dir, beam), f"another command is using the sensor of {beam}")


def port_is_requested(state_dir: Path, beam: str) -> bool:
    return _is_held(_port_lock(state_dir, beam))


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
        # Asking whether a lock is held takes it for an instant, hence the retries.
        deadline_s = time.monotonic() + _PATIENCE_S
        while not _take(descriptor, fcntl.LOCK_EX):
            if time.monotonic() > deadline_s:
                raise StateError(taken)
            time.sleep(0.02)
        yield
    finally:
        os.close(descriptor)


def _is_held(path: Path) -> bool:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError:
        return False
    try:
        return not _take(descriptor, fcntl.LOCK_SH)
    finally:
        os.close(descriptor)


def _take(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
