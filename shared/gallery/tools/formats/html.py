"""A page, as a reader sees it: without what is hidden or struck out, and with each row under its columns."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lxml import etree

from gallery import files
from gallery.tools.formats.sections import Outline, Section, row_text, tidy

MAX_BYTES = 25_000_000  # of one page, whose tree takes about twenty times that
MOST_SPANNED = 100
_UNSEEN = {"script", "style", "template", "noscript", "nav", "svg", "del", "s", "strike"}
_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|line-through", re.I)
_HEADINGS = {"title": 0, **{f"h{level}": level for level in range(1, 7)}}
_BLOCKS = (
    "address article aside blockquote br dd div dl dt figcaption footer header li p pre section"
)
_BREAKS = {*_BLOCKS.split(), *_HEADINGS, "caption", "td", "th", "tr"}


def read(path: Path) -> Iterator[Section]:
    return sections_of(files.read_text(path, limit=MAX_BYTES))


def sections_of(markup: str) -> Iterator[Section]:
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    root = etree.fromstring(markup.encode(errors="replace"), parser)
    outline, words, bare = Outline(), list[str](), None
    for part in [] if root is None else _parts(root, whole=False):
        if isinstance(part, str):
            words.append(part)
            continue
        prose, words = "".join(words), []
        yield _under(outline.headings, prose)
        if part.tag == "table":
            yield from _rows(part, outline.headings)
            bare = None
        else:
            level, heading = _HEADINGS[part.tag], _text(part)
            if bare and not prose.strip() and level <= bare[0]:
                yield bare[1]
            bare = level, _under(outline.above(level), heading)
            outline.enter(level, heading)
    rest = "".join(words)
    yield bare[1] if bare and not rest.strip() else _under(outline.headings, rest)


def _under(headings: Sequence[str], text: str) -> Section:
    return Section(
        f'under "{headings[-1][:80]}"' if headings else "top of the page", headings, text
    )


def _is_unseen(element: Any) -> bool:
    is_hidden = "hidden" in element.attrib or _HIDING.search(element.get("style", ""))
    return element.tag in _UNSEEN or bool(is_hidden)


def _parts(root: Any, *, whole: bool) -> Iterator[Any]:
    """The text that is seen. Unless `whole`, each heading and table of data comes as its element."""
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        if event == "end":
            is_mark = element.tag == "sup" and not _is_unseen(element)
            yield " " if is_mark else "\n\n" * (element.tag in _BREAKS)
            yield re.sub(r"\s+", " ", element.tail or "") if element is not root else ""
        elif _is_unseen(element):
            walk.skip_subtree()
        elif not whole and (element.tag in _HEADINGS or _holds_data(element)):
            walk.skip_subtree()
            yield element
        elif element.tag == "sup":
            walk.skip_subtree()
            yield _raised(element)
        else:
            yield "\n\n" * (element.tag in _BREAKS) + re.sub(r"\s+", " ", element.text or "")


def _raised(element: Any) -> str:
    """Cents after a price, the ending of 1st, a power, or a footnote's mark."""
    text, previous = "".join(element.itertext()).strip(), element.getprevious()
    before = element.getparent().text if previous is None else previous.tail or previous.text
    if re.fullmatch(r"\.?\d\d", text) and re.search(r"[$€£]\s?[\d,]+$", before or ""):
        return f".{text[-2:]}"
    if not text or text in ("st", "nd", "rd", "th", "®", "™"):
        return text
    is_a_power = re.fullmatch(r"[-\u2212]?\d+", text) and re.search(
        r"\b(?:[kcm]?m|ft|in|10)$", before or ""
    )
    return f"^{text}" if is_a_power and element.find("a") is None else f" [{text.strip('[]')}]"


def _text(element: Any) -> str:
    return tidy(
        "".join(_parts(element, whole=True))
        if len(element) or element.attrib
        else element.text or ""
    )


def _holds_data(element: Any) -> bool:
    """One with a table or a large heading inside it lays out the page."""
    return bool(
        element.tag == "table" and next(element.iterdescendants("table", "h1", "h2"), None) is None
    )


def _rows(table: Any, headings: Sequence[str]) -> Iterator[Section]:
    headings = [*headings, *filter(None, map(_text, table.iter("caption")))]
    columns: list[str] | None = None
    spanning: dict[int, tuple[int, str]] = {}  # by column: the rows still to fill, and the text
    has_body = False
    for row in (row for row in table.iter("tr") if not _is_unseen(row)):
        cells = [cell for cell in row if cell.tag in ("td", "th") and not _is_unseen(cell)]
        texts = _spread(cells, spanning)
        is_marked = all(cell.tag == "th" for cell in cells) or row.getparent().tag == "thead"
        if len(cells) == 1 and len(texts) > 1 and len(set(texts)) == 1:
            yield _under(headings, texts[0])
        elif not has_body and (is_marked or (columns is None and _may_head(cells))):
            above = columns or [""] * len(texts)
            columns = [
                " ".join(dict.fromkeys(filter(None, pair)))
                for pair in zip(above, texts, strict=False)
            ]
        else:
            has_body = True
            yield _under(headings, row_text(columns or [], texts))
    if not has_body:
        yield _under(headings, row_text([], columns or []))


def _may_head(cells: Sequence[Any]) -> bool:
    """Word marks no heading row. Two columns are more often names and values than a list."""
    is_bold = all(next(cell.iterdescendants("b", "strong"), None) is not None for cell in cells)
    is_wordy = len(cells) > 2 and not any(_text(cell).lstrip("$€£")[:1].isdigit() for cell in cells)
    return all(cell.tag == "td" for cell in cells) and (is_bold or is_wordy)


def _spread(cells: Sequence[Any], spanning: dict[int, tuple[int, str]]) -> list[str]:
    """A merged cell stands in each column and row that it covers."""
    texts: list[str] = []

    def fill_from_above() -> None:
        while len(texts) in spanning:
            left, text = spanning.pop(len(texts))
            spanning.update({len(texts): (left - 1, text)} if left > 1 else {})
            texts.append(text)

    for cell in cells:
        fill_from_above()
        text, rows = _text(cell), _span(cell, "rowspan")
        for _ in range(_span(cell, "colspan")):
            spanning.update({len(texts): (rows - 1, text)} if rows > 1 else {})
            texts.append(text)
    fill_from_above()
    return texts


def _span(cell: Any, name: str) -> int:
    given = cell.get(name, "1").strip()[:6]
    return min(max(int(given), 1), MOST_SPANNED) if given.isdecimal() else 1
