"""What the site's search reads. It is a script, since a browser will not fetch a local file."""

import json
import re
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt

from gallery import files
from gallery.publishing import curriculum
from gallery.suite.catalogue import Lesson, guides


def script() -> str:
    return f"const PAGES = {json.dumps(list(_pages()))};\n"


def _pages() -> Iterator[dict[str, Any]]:
    """In teaching order, which settles ties. A query that is one of a page's `names` puts it first."""
    for lesson in curriculum.uses():
        names = [lesson.number, lesson.module, lesson.short_title, *curriculum.keywords(lesson)]
        page = _page(f"notebooks/{lesson.name}", lesson.prose)
        yield page | {"title": f"{lesson.number} {lesson.title}", "names": names}
    for guide in guides():
        yield _page(f"notebooks/{guide.name}", guide.prose)
    for path in curriculum.manual():
        text = Lesson(path).prose if path.suffix == ".ipynb" else files.read_text(path)
        yield _page(f"docs/{path.stem}", text)


def _page(name: str, markdown: str) -> dict[str, Any]:
    title, *paragraphs = plain(markdown)
    return {"url": f"{name}.html", "title": title, "names": [title], "paragraphs": paragraphs}


def plain(markdown: str) -> list[str]:
    """Each heading, paragraph and table cell, without its markup."""
    blocks = MarkdownIt("commonmark").enable("table").parse(markdown)
    texts = (
        "".join(" " if part.type == "softbreak" else part.content for part in block.children)
        for block in blocks
        if block.children
    )
    return [re.sub(r"\s+", " ", text) for text in texts]
