"""Turns a file into passages, each with its place in the file and the headings above it."""

from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path

from gallery.tools.formats.sections import Passage, Section, passages_of
from pickers import SetupError

KINDS = "text, Markdown, HTML, PDF, Word, PowerPoint, Excel or CSV"
# Each reader's library is imported only when a file needs it.
READERS = {
    **dict.fromkeys([".txt", ".text", ".md", ".markdown", ".rst"], "text.read"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html.read"),
    **dict.fromkeys([".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods"], "office.read_sheets"),
    ".docx": "office.read_word",
    ".pptx": "office.read_slides",
    ".pdf": "pdf.read",
}


def is_document(name: str) -> bool:
    """A name such as LICENSE is one. A lower-case name with no suffix may be a key, or a program."""
    suffix = Path(name).suffix.lower()
    return suffix in READERS or (not suffix and name.isupper())


def passages(path: Path) -> list[Passage]:
    """A file of no known kind is read as text. One with nothing to read is a `SetupError`."""
    module, _, function = READERS.get(path.suffix.lower(), "text.read").partition(".")
    read: Callable[[Path], Iterator[Section]] = getattr(
        import_module(f"{__name__}.{module}"), function
    )
    if not (found := list(passages_of(read(path))) if path.stat().st_size else []):
        raise SetupError(f"{path} is empty.")
    return found
