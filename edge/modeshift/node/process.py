"""Process-wide settings that suit a daemon with a thread for every sensor."""

import ctypes
import sys
from contextlib import suppress

_LIBC = ctypes.CDLL(None)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def suit_many_threads() -> None:
    """Call before any thread starts."""
    # A reader waits for the interpreter at every system call, while its port's buffer fills.
    sys.setswitchinterval(0.001)
    # glibc would give each thread a heap of its own, and grow recordings inside those heaps,
    # which then keep their peak size.
    with suppress(AttributeError):  # other C libraries have no such call
        mallopt = _LIBC.mallopt
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, 300_000)
        mallopt(_M_TRIM_THRESHOLD, 2_000_000)


def return_free_memory() -> None:
    """glibc keeps the holes that recordings leave in its heap, unless told otherwise."""
    with suppress(AttributeError):
        _LIBC.malloc_trim(0)
