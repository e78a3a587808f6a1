"""Files that survive a power cut: either the old content or the new, never half."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

RESERVE_BYTES = 16_384


def write_atomically(path: Path, content: bytes) -> None:
    with open_atomically(path) as file:
        file.write(content)


@contextmanager
def open_atomically(path: Path) -> Iterator[BinaryIO]:
    """A file that becomes `path` when the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        with draft.open("wb") as file:
            yield file
            _sync(file)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Make a change of names last. Windows cannot open a folder, and has no need to."""
    with suppress(PermissionError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class Reserve:
    """Room held on the disk, so that one small file can be written after the disk has filled."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def hold(self) -> None:
        with suppress(OSError):
            if not self.path.exists():
                write_atomically(self.path, b" " * RESERVE_BYTES)

    def write(self, path: Path, content: bytes) -> None:
        """As `write_atomically`, using the reserve up only if there is no other room."""
        try:
            write_atomically(path, content)
        except OSError:
            if not self.path.exists():
                raise
            with self.path.open("r+b") as file:
                file.write(content)
                file.truncate()
                _sync(file)
            self.path.replace(path)
            sync_folder(path.parent)


def _sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())
