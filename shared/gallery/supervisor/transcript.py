"""Reads a transcript file, once or as it grows. JSON Lines are streamed."""

import gc
import io
import json
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, BinaryIO

from pydantic_core import from_json

from gallery.supervisor import formats
from gallery.supervisor.turns import Run
from pickers import SetupError

_MISSHAPEN = (AttributeError, IndexError, KeyError, TypeError, ValueError, RecursionError)
MAX_HELD = 250_000_000  # bytes of one line, or of a file that is one JSON value
_WARNINGS = 20
_SEAM = 256  # bytes that must be unchanged for a file to count as grown and not rewritten
_SPACE = re.compile(r"\s*")


class Transcript:
    """The runs in a file. Each `refresh` reads what has been added since the last."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self._stamp: tuple[int, int, int] | None = None
        self._restart()

    def _restart(self) -> None:
        self.runs: list[Run] = []
        self._reader: formats.Reader | None = None
        self._warnings: list[str] = []
        self._damaged = self._line = self._offset = 0
        self._seam = self._unfinished = b""
        self._foreign = False

    @property
    def warnings(self) -> list[str]:
        """The lines that could not be read."""
        more = [f"{self._damaged - _WARNINGS} more are damaged"] * (self._damaged > _WARNINGS)
        last = [f"line {self._line + 1} is half-written"] * bool(self._unfinished)
        return self._warnings + more + last

    @property
    def parts(self) -> "list[Transcript]":
        return [self]

    @property
    def damaged(self) -> int:
        """The lines that were skipped, any of which may have held a call."""
        return self._damaged or len(self._warnings)

    @property
    def is_foreign(self) -> bool:
        """Whether it holds whole lines or values of no known format, so that waiting cannot help."""
        return not self.runs and (self._line > 0 or self._foreign)

    def refresh(self) -> bool:
        """Read on, and say whether the file has changed. One that was rewritten is read again."""
        try:
            with io.BufferedReader(io.FileIO(self.path), 1 << 20) as stream, _no_collections():
                status = os.fstat(stream.fileno())
                stamp = (status.st_ino, status.st_size, status.st_mtime_ns)
                if stamp == self._stamp:
                    return False
                regular = stat.S_ISREG(status.st_mode)
                if regular and self._has_grown(stream):
                    self._read_lines(_lines_of(stream))
                else:
                    self.read_whole(stream)
                if regular and self._line:
                    self._offset = stream.tell() - len(self._unfinished)
                    self._seam = self._before_offset(stream)
                self._stamp = stamp
        except OSError as error:
            raise SetupError(
                f"Cannot read {self.path}: {error.strerror}. Name a transcript file."
            ) from error
        return True

    def check(self) -> None:
        """Refuse a file in which nothing was recognised."""
        if not self.runs:
            what = "not a transcript" if self.is_foreign or self.warnings else "empty"
            raise SetupError(f"{self.path} is {what}. Name a session file of {formats.NAMES}.")

    def finished(self) -> list[Run]:
        """The runs of a file that will not grow, each with the file's warnings added to its own."""
        self.check()
        for run in self.runs:
            run.warnings += self.warnings
        return self.runs

    def _before_offset(self, stream: BinaryIO) -> bytes:
        stream.seek(max(0, self._offset - _SEAM))
        return stream.read(min(_SEAM, self._offset))

    def _has_grown(self, stream: BinaryIO) -> bool:
        appendable = self._seam.endswith(b"\n") and self._offset
        grown = bool(appendable) and self._before_offset(stream) == self._seam
        stream.seek(self._offset if grown else 0)
        return grown

    def read_whole(self, stream: "io.BufferedReader[Any]") -> None:
        """Read from the start. It is JSON Lines if one of its first lines is a whole object."""
        self._restart()
        encoding = json.detect_encoding(stream.peek(4)[:4])
        if encoding == "utf-8-sig":
            stream.read(3)
        wide = not encoding.startswith("utf-8")
        source = (
            io.BytesIO(self._at_most(stream).decode(encoding, "replace").encode())
            if wide
            else stream
        )
        head: list[bytes] = []
        for line in islice(lines := _lines_of(source), 50):
            head.append(self._held(line))
            if line.startswith(b"{") and _is_json(line) and head[0].strip() != b"[":
                break
        else:
            if b"".join(head).lstrip().startswith((b"{", b"[")):
                self._read_document(b"".join([*head, self._at_most(source)]))
                return
        self._read_lines(chain(head, lines))
        if wide:  # offsets into the file no longer match, so it is read whole each time
            self._warnings, self._foreign = self.warnings, self._line > 0
            self._line, self._damaged, self._unfinished = 0, 0, b""

    def _at_most(self, stream: IO[bytes]) -> bytes:
        return self._held(stream.read(MAX_HELD))

    def _held(self, data: bytes) -> bytes:
        if len(data) >= MAX_HELD:
            raise SetupError(
                f"{self.path} has over {MAX_HELD // 10**6} MB in one line or value. Name a "
                "transcript, or save it as JSON Lines in UTF-8."
            )
        return data

    def _read_lines(self, lines: Iterable[bytes]) -> None:
        self._unfinished = b""
        number = self._line
        for number, line in enumerate(lines, self._line + 1):
            try:
                record = from_json(line, cache_strings="keys")
            except ValueError:
                self._held(line)
                try:
                    record = _parse_leniently(line)
                except (ValueError, RecursionError):
                    if not line.endswith(b"\n") and line.strip():
                        self._line, self._unfinished = number - 1, line
                        return
                    if line.strip():
                        self._warn(f"line {number} is damaged and was skipped")
                    continue
            try:
                if self._reader:
                    self._reader.feed(record)
                else:
                    self._take(record)
            except _MISSHAPEN:
                self._warn(f"line {number} has an unexpected shape and was skipped")
        self._line = number

    def _read_document(self, data: bytes, file: str = "") -> None:
        """JSON values that span lines. Of a damaged one, all before the damage is kept."""
        text, decoder, position = data.decode(errors="replace"), json.JSONDecoder(strict=False), 0
        values = []
        while (position := _after_space(text, position)) < len(text):
            try:
                value, position = decoder.raw_decode(text, position)
                values.append(value)
            except (ValueError, RecursionError) as error:
                end, line = getattr(error, "pos", position), getattr(error, "lineno", 1)
                place = file or f"line {line}"
                self._warn(f"{place} is damaged or half-written, and nothing after it was read")
                values += _salvage(text[position:end])
                break
        records = [r for value in values for r in (value if isinstance(value, list) else [value])]
        for number, record in enumerate(records, 1):
            try:
                self._take(record)
            except _MISSHAPEN:
                self._warn(f"item {number} has an unexpected shape and was skipped")
        self._foreign = position >= len(text)

    def _take(self, record: Any) -> None:
        if self._reader:
            self._reader.feed(record)
        elif document := formats.document_of(record):
            reader, parts = document
            self.runs.append(reader.run)
            for number, part in enumerate(parts, 1):
                try:
                    reader.feed(part)
                except _MISSHAPEN:
                    self._warn(f"item {number} of run {len(self.runs)} has an unexpected shape")
        elif not self.runs and (stream := formats.stream_of(record)):
            self._reader = stream
            self.runs.append(stream.run)
            stream.feed(record)

    def _warn(self, warning: str) -> None:
        self._damaged += 1
        if self._damaged <= _WARNINGS:
            self._warnings.append(warning)


def parse_runs(text: str) -> list[Run]:
    """The same, for a transcript that is already in memory."""
    transcript = Transcript("The text")
    transcript.read_whole(io.BufferedReader(io.BytesIO(text.encode(errors="replace"))))
    return transcript.finished()


def _lines_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.readline, MAX_HELD), b"")


def _parse_leniently(line: bytes) -> Any:
    """Agents cut text in the middle of an emoji, which the fast parser refuses."""
    return json.loads(line.decode("utf-8-sig", "replace"))


def _is_json(line: bytes) -> bool:
    try:
        _parse_leniently(line)
    except (ValueError, RecursionError):
        return False
    return True


def _after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _salvage(text: str) -> list[Any]:
    try:
        return [from_json(text.encode(), allow_partial=True)]
    except ValueError:
        return []


@contextmanager
def _no_collections() -> Iterator[None]:
    """Turns hold no cycles, and the collector would walk them all again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
