"""The rows of a CSV file or a workbook, as text under their headings."""

import csv
import datetime
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from gallery import files
from pickers import SetupError

TEXT = (".csv", ".tsv")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TITLE_ROWS = 20  # how far down the headings may be
Line = tuple[str, list[str]]  # its place, for messages, and its cells
Record = tuple[str, dict[str, Any]]
IsHeading = Callable[[str], bool]


def is_sheet(path: Path) -> bool:
    return path.suffix.lower() in TEXT + WORKBOOKS


def read_sheet(path: Path, is_heading: IsHeading) -> list[Record]:
    """The table starts at the first row with a cell that `is_heading`. Failing that, at the top."""
    tables = tables_in(path, is_heading)
    found = [name for name, lines in tables.items() if _start(lines, is_heading) is not None]
    if len(found) > 1:
        raise SetupError(
            f"{path} has tasks on several sheets ({', '.join(found)}). Hide all but one, or save "
            "each as a file and repeat --tasks."
        )
    lines = tables[found[0]] if found else next(iter(tables.values()), [])
    start = _start(lines, is_heading) or 0
    if len(lines) < start + 2:
        raise SetupError(f"{path} has no tasks. Write a row of headings, and then a task a row.")
    (place, headings), *body = lines[start:]
    if twice := [name for name in headings if name and headings.count(name) > 1]:
        raise SetupError(f'{place} has two columns named "{twice[0]}". Rename one.')
    return [_record(headings, *line) for line in body if line[1] != headings]


def tables_in(path: Path, is_heading: IsHeading = lambda cell: False) -> dict[str, list[Line]]:
    """The rows that hold anything, by visible sheet. A known heading gives away the separator."""
    tables = {"": _delimited(path, is_heading)} if path.suffix.lower() in TEXT else _workbook(path)
    return {name: [line for line in lines if any(line[1])] for name, lines in tables.items()}


def _start(lines: Iterable[Line], is_heading: IsHeading) -> int | None:
    """A title can be the word "Question" too, so a row with several headings comes first."""
    top = [cells for _, cells in islice(lines, TITLE_ROWS)]
    found = [number for number, cells in enumerate(top) if any(map(is_heading, cells))]
    return min(found, key=lambda number: sum(map(bool, top[number])) < 2, default=None)


def _record(headings: Sequence[str], place: str, cells: Sequence[str]) -> Record:
    width = max(number for number, name in enumerate(headings, 1) if name)
    if stray := next(filter(None, cells[width:]), None):
        raise SetupError(
            f'{place} has "{stray:.30}" past the last heading. Give that column a heading, or put '
            "quotes round a cell that holds the separator."
        )
    padded = [*cells, *[""] * width]
    return place, {name: padded[number] for number, name in enumerate(headings) if name}


def _delimited(path: Path, is_heading: IsHeading) -> list[Line]:
    text = re.sub(r"\Asep=[,;\t|](?=\n)", "", files.read_text(path))  # a hint meant for Excel
    csv.field_size_limit(files.MAX_BYTES)

    def shows_headings(delimiter: str) -> bool:
        top = islice(csv.reader(io.StringIO(text), delimiter=delimiter), TITLE_ROWS)
        return any(len(row) > 1 and any(map(is_heading, map(str.strip, row))) for row in top)

    usual = max(",;\t|", key=lambda mark: sum(mark in line for line in text[:5000].split("\n")))
    delimiter = next(filter(shows_headings, ",;\t|"), usual)
    lines = list(_lines(path, text, delimiter))
    return lines if delimiter != ";" else [(p, [_unsure(c) for c in cells]) for p, cells in lines]


class Unsure(str):
    """A cell such as 1.234, in a file from a place where the point may mark thousands."""


def _unsure(cell: str) -> str:
    return Unsure(cell) if re.fullmatch(r"\D{0,3}[1-9]\d{0,2}[.,]\d{3}\D{0,4}", cell) else cell


def _lines(path: Path, text: str, delimiter: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    first = 1
    try:
        for cells in reader:
            yield f"{path}, line {first}", [cell.strip() for cell in cells]
            first = reader.line_num + 1
    except csv.Error as error:
        raise SetupError(f"{path}, line {first} has a stray or open quote ({error}).") from None


def _workbook(path: Path) -> dict[str, list[Line]]:
    try:
        if unpacked_size(path) > files.MAX_BYTES:
            raise SetupError(f"{path} holds over {files.MAX_BYTES // 10**6} MB. Use a part of it.")
        with CalamineWorkbook.from_path(path) as book:
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            sheets = {name: _sheet(path, book, name) for name in shown}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise SetupError(f"{path} is not a workbook that can be read ({error}).") from None
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return sheets


def unpacked_size(path: Path, suffix: str = "") -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(each.file_size for each in archive.infolist() if each.filename.endswith(suffix))


def _sheet(path: Path, book: CalamineWorkbook, name: str) -> list[Line]:
    sheet = book.get_sheet_by_name(name)
    rows = enumerate(sheet.to_python(), (sheet.start or (0, 0))[0] + 1)
    return [(f"{path}, sheet {name}, row {number}", list(map(_text, row))) for number, row in rows]


def _text(value: Any) -> str:
    match value:
        case bool():
            return str(value).upper()
        case float():
            return f"{value:.15g}"  # the digits that a spreadsheet shows
        case datetime.time() | datetime.datetime():
            return str(value).removesuffix(" 00:00:00").removesuffix(":00")
    return str(value).strip()
