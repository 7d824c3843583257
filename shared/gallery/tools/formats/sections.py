"""What every format is read into, and how that is cut into passages."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from langchain_text_splitters import RecursiveCharacterTextSplitter

PASSAGE = 600  # characters at most, so that three fit the embedded judge with room to spare
TRAIL = 150  # of them for the headings
Passage = tuple[str, str]  # its place, and its text
_BREAKS = [r"\n\s*\n", r"(?<=[.!?。])\s+", r"\n", r"\s+", ""]


@dataclass(frozen=True)
class Section:
    """Prose, or one row of a table. `place` is a name, or the number of the text's first line."""

    place: str | int
    headings: Sequence[str]
    text: str


@dataclass
class Outline:
    """The headings that are in force."""

    _open: dict[int, str] = field(default_factory=dict)

    def enter(self, level: int, heading: str) -> None:
        self._open = {n: text for n, text in self._open.items() if n < level} | {level: heading}

    def above(self, level: int) -> tuple[str, ...]:
        return Outline({n: text for n, text in self._open.items() if n < level}).headings

    @property
    def headings(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, map(tidy, self._open.values()))))


def row_text(columns: Sequence[str], cells: Sequence[str]) -> str:
    """Each cell after its column's name. An empty cell says so, lest its neighbour be taken for it."""
    pairs = zip_longest(map(tidy, columns), map(tidy, cells), fillvalue="")
    named = (f"{name}: {cell or '(blank)'}" if name else cell for name, cell in pairs)
    return "; ".join(filter(None, named)) if any(map(str.strip, cells)) else ""


def passages_of(sections: Iterable[Section]) -> Iterator[Passage]:
    for section in sections:
        trail = " > ".join(section.headings)
        if not section.text.strip():
            continue
        opening = f"{trail if len(trail) <= TRAIL else f'{trail[:70]}…{trail[-79:]}'}: " * bool(
            trail
        )
        offset, line = 0, section.place
        for piece in _split(section.text, PASSAGE - len(opening)):
            start = section.text.index(piece, offset)
            place = line
            if isinstance(line, int):
                first = line + section.text.count("\n", offset, start)
                line = first + piece.count("\n")
                place = f"lines {first}-{line}" if line > first else f"line {first}"
            offset = start + len(piece)
            yield str(place), opening + tidy(piece)


def _split(text: str, size: int) -> list[str]:
    """At paragraphs, or failing that at sentences."""
    if len(text) <= size:
        return [text.strip()]
    splitter = RecursiveCharacterTextSplitter(
        _BREAKS, is_separator_regex=True, chunk_size=size, chunk_overlap=0
    )
    return list(filter(None, map(str.strip, splitter.split_text(text))))


def tidy(text: str) -> str:
    whole = text.encode("utf-8", "replace").decode()  # a PDF can hold half a surrogate pair
    return unicodedata.normalize("NFC", " ".join(whole.split()))
