"""Plain text and Markdown. The parser only finds the headings and the tables."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

from gallery import files
from gallery.tools.formats.sections import Outline, Section, row_text

_STRUCK = re.compile(r"(?<!~)~~[^~\n]{1,500}~~|<(del|s)>.{0,500}?</\1>|<!--.{0,2000}?-->", re.S)


def read(path: Path) -> Iterator[Section]:
    text = files.read_text(path)
    if path.suffix.lower() in (".md", ".markdown"):
        text = _STRUCK.sub(lambda found: "\n" * found[0].count("\n"), text)
    lines, outline = text.split("\n"), Outline()
    tokens = MarkdownIt("commonmark").enable("table").disable("inline").parse(text)
    start, bare = 0, None  # `bare` is a heading that nothing has come under yet
    for number, token in enumerate(tokens):
        if token.type not in ("heading_open", "table_open") or not token.map:
            continue
        first, end = token.map
        if token.type == "heading_open" and (
            end - first > 2 or len(tokens[number + 1].content) > 150
        ):
            continue  # a paragraph that happens to have a rule under it
        prose = "\n".join(lines[start:first])
        yield Section(start + 1, outline.headings, prose)
        if token.type == "table_open":
            yield from _rows(tokens, number, outline.headings)
            bare = None
        else:
            level = int(token.tag[1])
            if bare and not prose.strip() and level <= bare[0]:
                yield bare[1]
            bare = level, Section(first + 1, outline.above(level), tokens[number + 1].content)
            outline.enter(level, tokens[number + 1].content)
        start = end
    rest = "\n".join(lines[start:])
    yield bare[1] if bare and not rest.strip() else Section(start + 1, outline.headings, rest)


def _rows(tokens: Sequence[Token], number: int, headings: Sequence[str]) -> Iterator[Section]:
    rows: list[tuple[int, list[str]]] = []
    while (token := tokens[number := number + 1]).type != "table_close":
        if token.type == "tr_open" and token.map:
            rows.append((token.map[0] + 1, []))
        elif token.type == "inline":
            rows[-1][1].append(token.content)
    (line, columns), *body = rows
    if not body:
        yield Section(line, headings, row_text([], columns))
    for line, cells in body:
        yield Section(line, headings, row_text(columns, cells))
