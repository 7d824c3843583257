"""Word, PowerPoint, Excel and CSV."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gallery import files
from gallery.tools import sheets
from gallery.tools.formats import html
from gallery.tools.formats.sections import Section, row_text, tidy
from pickers import SetupError


@contextmanager
def _opening(path: Path, kind: str) -> Iterator[None]:
    try:
        if sheets.unpacked_size(path, ".xml") > html.MAX_BYTES:
            raise SetupError(f"{path} holds over {html.MAX_BYTES // 10**6} MB of markup. Split it.")
        if sheets.unpacked_size(path) > 10 * files.MAX_BYTES:
            raise SetupError(f"{path} unpacks to over {files.MAX_BYTES // 10**5:,} MB. Split it.")
        yield
    except SetupError:
        raise
    except Exception as error:  # a damaged or locked file can fail in any way
        raise SetupError(
            f"{path} is not a readable {kind} file ({error}). Save it again, with no password."
        ) from error


def read_word(path: Path) -> Iterator[Section]:
    import mammoth

    styles = "p[style-name='Title'] => title:fresh"
    with _opening(path, "Word"), path.open("rb") as stream:
        page = mammoth.convert_to_html(stream, style_map=styles, convert_image=lambda image: [])
    return html.sections_of(page.value)


def read_slides(path: Path) -> Iterator[Section]:
    from pptx import Presentation

    with _opening(path, "PowerPoint"):
        for number, slide in enumerate(Presentation(str(path)).slides, 1):
            if slide.element.get("show") != "0":
                yield from _slide(f"slide {number}", slide)


def _slide(place: str, slide: Any) -> Iterator[Section]:
    shapes = [shape for shape in _ungrouped(slide.shapes) if shape != slide.shapes.title]
    title = tidy(slide.shapes.title.text) if slide.shapes.title is not None else ""
    texts = [shape.text_frame.text for shape in shapes if shape.has_text_frame]
    notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
    prose = "\n\n".join([*texts, notes.text if notes else ""])
    tables = [shape.table for shape in shapes if getattr(shape, "has_table", False)]
    headings = [title] * bool(title)
    yield Section(place, headings, prose) if prose.strip() or tables else Section(place, [], title)
    for table in tables:
        rows = [[cell.text for cell in row.cells] for row in table.rows]
        columns = rows.pop(0) if table.first_row and rows[1:] else []
        yield from (Section(place, headings, row_text(columns, cells)) for cells in rows)


def _ungrouped(shapes: Iterable[Any]) -> Iterator[Any]:
    for shape in shapes:
        yield from _ungrouped(shape.shapes) if hasattr(shape, "shapes") else [shape]


def read_sheets(path: Path) -> Iterator[Section]:
    """The headings are the first row that is over half full. Any above it are the table's title."""
    for name, lines in sheets.tables_in(path).items():
        filled = [sum(map(bool, cells)) for _, cells in lines[: sheets.TITLE_ROWS]]
        start = next((n for n, count in enumerate(filled) if 2 * count > max(filled)), 0)
        has_columns = max(filled, default=0) > 1 and len(lines) > start + 1
        titles = [" ".join(filter(None, cells)) for _, cells in lines[:start] if has_columns]
        headings = [tidy(each) for each in [name, *titles] if each and not each.startswith("Sheet")]
        for place, cells in lines[start + 1 :] if has_columns else lines:
            text = row_text(lines[start][1] if has_columns else [], cells)
            yield Section(place.removeprefix(f"{path}, "), headings, text)
