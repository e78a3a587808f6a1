"""Reports read straight from the pages of a damaged database.

SQLite reaches a row only through the file's header and a tree of pages, so damage to either hides
rows that are whole. Each page of rows describes itself (https://sqlite.org/fileformat2.html).
"""

import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from modeshift.adapters.history.schema import intact_report
from modeshift.diagnosis.report import Report

PAGE_BYTES = 4096
_ROWS_PAGE = 0x0D
_LOG_HEADER_BYTES, _FRAME_HEADER_BYTES = 32, 24
_MOST_IN_PAGE = PAGE_BYTES - 35
_LEAST_IN_PAGE = (PAGE_BYTES - 12) * 32 // 255 - 23
_LONGEST_ROW_BYTES = 1_000_000
_BODY_START = b'{"schema":'


def salvage_reports(path: Path, only_log: bool = False) -> Iterator[tuple[int, Report, bytes]]:
    """The number, value and JSON of every intact report in the file and its log, in order."""
    with ExitStack() as stack:
        pages = _Pages(stack.enter_context(path.open("rb")))
        with suppress(FileNotFoundError):
            pages.overlay(stack.enter_context(Path(f"{path}-wal").open("rb")))
        last_seq = 0
        for seq, number, start, size in sorted(pages.rows(only_log)):
            _, mark, rest = pages.row(number, start, size).partition(_BODY_START)
            # The body is the last column but for its checksum, which holds no brace.
            text, brace, crc = rest.rpartition(b"}")
            body = mark + text + brace
            if seq > last_seq and (report := intact_report(seq, body, crc)):
                last_seq = seq
                yield seq, report, body


class _Pages:
    def __init__(self, file: BinaryIO) -> None:
        offsets = range(0, os.fstat(file.fileno()).st_size, PAGE_BYTES)
        self._places = {number: (file, offset) for number, offset in enumerate(offsets, 1)}
        self._logged: set[int] = set()

    def overlay(self, log: BinaryIO) -> None:
        """Prefer the newer pages committed to the write-ahead log, which carry its salt."""
        salt = log.read(_LOG_HEADER_BYTES)[16:24]
        pending = {}
        while frame := log.read(_FRAME_HEADER_BYTES):
            if frame[8:16] == salt:
                pending[int.from_bytes(frame[:4])] = (log, log.tell())
                if any(frame[4:8]):  # the last page of a commit gives the file's new size
                    self._places |= pending
                    self._logged |= set(pending)
                    pending = {}
            log.seek(PAGE_BYTES, os.SEEK_CUR)

    def rows(self, only_log: bool) -> Iterator[tuple[int, int, int, int]]:
        """The key, page, offset and size of whatever looks like a row."""
        for number in self._logged if only_log else self._places:
            page = self._page(number)
            count = int.from_bytes(page[3:5])
            if page[0] == _ROWS_PAGE and 8 + 2 * count < PAGE_BYTES:
                for start in struct.unpack_from(f">{count}H", page, 8):
                    size, start = _varint(page, start)
                    seq, start = _varint(page, start)
                    if len(_BODY_START) < size < _LONGEST_ROW_BYTES:
                        yield seq, number, start, size

    def row(self, number: int, start: int, size: int) -> bytes:
        """A long row goes on in a chain of pages, each led by the number of the next."""
        here = size
        if size > _MOST_IN_PAGE:
            here = _LEAST_IN_PAGE + (size - _LEAST_IN_PAGE) % (PAGE_BYTES - 4)
            here = here if here <= _MOST_IN_PAGE else _LEAST_IN_PAGE
        page = self._page(number)
        row, following = page[start : start + here], page[start + here : start + here + 4]
        while len(row) < size:
            page = self._page(int.from_bytes(following))
            row, following = row + page[4:], page[:4]
        return row[:size]

    def _page(self, number: int) -> bytes:
        if number not in self._places:
            return bytes(PAGE_BYTES)
        file, offset = self._places[number]
        file.seek(offset)
        return file.read(PAGE_BYTES).ljust(PAGE_BYTES, b"\0")


def _varint(page: bytes, start: int) -> tuple[int, int]:
    """A number in seven bits a byte, and the offset after it."""
    value = 0
    for byte in page[start : start + 8]:
        value, start = value << 7 | byte & 0x7F, start + 1
        if byte < 0x80:
            break
    return value, start
