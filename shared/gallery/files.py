"""Reads text files as people save them, and writes files whole or not at all."""

import json
import logging
import shutil
import unicodedata
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from pickers import SetupError

MAX_BYTES = 100_000_000
# Among all that it knows, charset-normalizer takes a short Western file for a rare code page.
_SAVED_AS = ["cp1252", "cp1250", "cp1251", "gb18030", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_log = logging.getLogger(__name__)


def read_text(path: str | Path, *, limit: int | None = MAX_BYTES) -> str:
    """The text of a file, with `\\n` line ends. One that is not in Unicode is named in a warning."""
    path = Path(path).expanduser()
    try:
        if limit and path.stat().st_size > limit:
            raise SetupError(f"{path} is over {limit // 10**6} MB. Use a part of it.")
        text = _decode(path.read_bytes(), path)
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def _decode(data: bytes, path: Path) -> str:
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return data.decode("utf-8-sig")
    encoding = likely_encoding(data)
    if encoding is None:
        raise SetupError(f"{path} is not a text file, or mixes encodings. Save it as UTF-8.")
    if not encoding.startswith("utf"):
        _log.warning(
            "%s is not UTF-8, and was read as %s. If that is wrong, save it as UTF-8.",
            path,
            encoding,
        )
    return data.decode(encoding).removeprefix("\ufeff")


def likely_encoding(data: bytes) -> str | None:
    """For bytes that are not UTF-8. None if they are not text."""
    from charset_normalizer import from_bytes

    readings = from_bytes(data, cp_isolation=_SAVED_AS)
    best = min(readings, key=lambda r: (r.chaos, -r.coherence, _place_of(r)), default=None)
    return None if best is None or "\0" in str(best) else _SAVED_AS[_place_of(best)]


def _place_of(reading: Any) -> int:
    return min(map(_SAVED_AS.index, reading.could_be_from_charset))


def draft_beside(path: Path) -> Path:
    """A name from which a file can be moved to `path` in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{uuid.uuid4().hex}")


def write_text(path: Path, text: str) -> None:
    """Replace a file in one step, so that an interruption leaves the old one whole. It keeps its mode."""
    path = path.resolve()
    draft = draft_beside(path)
    try:
        draft.write_text(text, encoding="utf-8", newline="\n")
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_records(
    path: str | Path, limit: int | None = MAX_BYTES
) -> list[tuple[str, dict[str, Any]]]:
    """The objects of a JSON Lines file or a JSON array, each with its place for error messages."""
    text = read_text(path, limit=limit)
    try:
        whole = json.loads(text)
        items = enumerate(whole if isinstance(whole, list) else [whole], 1)
        records = [(f"{path}, item {number}", item) for number, item in items]
    except (ValueError, RecursionError):
        lines = ((f"{path}, line {n}", line) for n, line in enumerate(text.split("\n"), 1))
        records = [(place, _parse(place, line)) for place, line in lines if line.strip()]
    if not records:
        raise SetupError(f"{path} is empty. Write one JSON object a line.")
    for place, record in records:
        if not isinstance(record, dict):
            raise SetupError(f"{place} is not a JSON object. Write one object a line.")
    return records


def _parse(place: str, line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        problem = getattr(error, "msg", "nested too deeply")
        raise SetupError(f"{place} is not JSON ({problem}). Write one object a line.") from None
