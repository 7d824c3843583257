"""A PDF, a page at a time. Its bookmarks are its headings."""

import logging
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pypdf import PdfReader
from pypdf.errors import FileNotDecryptedError

from gallery.tools.formats.sections import Outline, Section
from pickers import SetupError


def read(path: Path) -> Iterator[Section]:
    logging.getLogger("pypdf").setLevel(logging.ERROR)  # it reports every oddity that it mends
    try:
        book = PdfReader(path)
        pages, marks = (
            [page.extract_text() for page in book.pages],
            list(_bookmarks(book, book.outline)),
        )
    except FileNotDecryptedError:
        raise SetupError(f"{path} needs a password. Save a copy without one.") from None
    except Exception as error:  # a damaged PDF can fail in any way
        raise SetupError(f"{path} is not a readable PDF ({error}). Save it again.") from error
    if not any(page.strip() for page in pages):
        raise SetupError(f"{path} holds no text, so it may be a scan. Run OCR on it.")
    outline = Outline()
    for number, page in enumerate(pages):
        rest = re.sub("[\ufb00-\ufb06]", lambda m: unicodedata.normalize("NFKC", m[0]), page)
        for level, title in ((level, title) for at, level, title in marks if at == number):
            found = re.search(rf"^[\d. ]*{re.escape(title)} *$", rest, re.M | re.I)
            if found:
                yield Section(f"page {number + 1}", outline.headings, rest[: found.start()])
                rest = rest[found.end() :]
            outline.enter(level, title)
        yield Section(f"page {number + 1}", outline.headings, rest)


def _bookmarks(
    book: PdfReader, items: list[Any], level: int = 1
) -> Iterator[tuple[int | None, int, str]]:
    for item in items:
        if isinstance(item, list):
            yield from _bookmarks(book, item, level + 1)
        else:
            yield book.get_destination_page_number(item), level, str(item.title).strip()
