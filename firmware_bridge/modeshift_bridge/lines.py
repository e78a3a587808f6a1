"""Whole lines out of a byte stream. No I/O."""

from collections import Counter

MAX_LINE_BYTES = 1024


class LineSplitter:
    """Holds at most `MAX_LINE_BYTES`. A longer line is counted once and skipped to its end."""

    def __init__(self, faults: Counter[str]) -> None:
        self._faults = faults
        self._held = b""
        self._skipping = False

    def feed(self, data: bytes) -> list[bytes]:
        """The lines that `data` completes, without endings and without the empty ones."""
        # With empty lines dropped, CR LF reads the same whether or not a read parts the two.
        data = self._held + data
        lines = data.splitlines()
        self._held = lines.pop() if data and data[-1] not in b"\r\n" else b""
        if self._skipping and lines:
            self._skipping = False
            del lines[0]
        lines = list(filter(None, lines))
        if lines and max(map(len, lines)) > MAX_LINE_BYTES:
            short = [line for line in lines if len(line) <= MAX_LINE_BYTES]
            self._faults["bad_lines"] += len(lines) - len(short)
            lines = short
        if len(self._held) > MAX_LINE_BYTES and not self._skipping:
            self._faults["bad_lines"] += 1
            self._skipping = True
        if self._skipping:
            self._held = b""
        return lines
