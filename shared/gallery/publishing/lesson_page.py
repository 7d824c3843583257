"""A notebook as a page of the site: for reading, where the notebook is for running."""

import ast
import json
import re
from itertools import takewhile
from typing import Any

from gallery import paths
from gallery.suite.catalogue import Lesson, lessons

Cell = dict[str, Any]
SHOWN = {"text/plain", "text/html", "image/png"}  # never Markdown or scripts
_MENTION = re.compile(
    r"`(?P<page>docs/[\w-]+\.md)`"
    r"|```.*?```|`[^`]*`|\[[^]]*\]\([^)]*\)|^#[^\n]*"  # code, links and headings stay as they are
    r"|(?P<lessons>\b[Ll]essons?\s+\d\d\b(?:(?:,|,?\s+(?:and|or|to))\s+\d\d\b(?!\s*(?:%|minutes)))*)",
    re.S | re.M,
)


def for_reading(lesson: Lesson) -> str:
    notebook = lesson.read()
    cells = [shown for cell in notebook["cells"] for shown in _shown(cell)]
    if lesson.number.isdecimal():
        cells[0]["source"] = re.sub(r"\A# ", f"# {lesson.number} ", cells[0]["source"])
    for number, cell in enumerate(cells):
        cell["id"] = f"cell-{number}"
    notebook["metadata"]["language_info"] = {"name": "python", "file_extension": ".py"}
    return json.dumps(notebook | {"cells": cells, "nbformat_minor": 5})


def linked(prose: str) -> str:
    """Each mention of a lesson, or of a page of the manual, as a link."""
    files = {lesson.number: lesson.path.name for lesson in lessons()}

    def to_lesson(number: re.Match[str]) -> str:
        return f"[{number[0]}]({files[number[0]]})" if number[0] in files else number[0]

    def link(found: re.Match[str]) -> str:
        if found["page"] and (paths.ROOT / found["page"]).exists():
            return f"[{found[0]}](../{found['page']})"
        return re.sub(r"\d\d", to_lesson, found[0]) if found["lessons"] else found[0]

    return _MENTION.sub(link, prose)


def _shown(cell: Cell) -> list[Cell]:
    source, tags = "".join(cell["source"]), cell["metadata"].get("tags", [])
    if cell["cell_type"] != "code":
        return [cell | {"source": linked(source)}]
    cell = cell | {"source": source}
    for output in cell["outputs"]:
        if "data" in output:
            output["data"] = {k: v for k, v in output["data"].items() if k in SHOWN}
    if "solution" in tags:
        return [_folded(cell, "the solution")]
    if "parameters" in tags:
        return [_folded(cell, "the settings")]
    try:
        statements = ast.parse(source).body
    except SyntaxError:  # one of IPython's own commands
        return [cell]
    if imports := list(takewhile(lambda s: isinstance(s, ast.Import | ast.ImportFrom), statements)):
        lines, end = source.split("\n"), imports[-1].end_lineno
        folded = _folded(cell | {"source": "\n".join(lines[:end]), "outputs": []}, "the imports")
        rest = "\n".join(lines[end:]).strip()
        return [folded, cell | {"source": rest}] if rest else [folded]
    for statement in statements:
        decorators = getattr(statement, "decorator_list", [])
        if decorators and ast.unparse(decorators[0]) == "exercise":
            return _exercise(cell, slice(decorators[0].lineno - 1, statement.end_lineno))
    return [cell]


def _exercise(cell: Cell, span: slice) -> list[Cell]:
    """The stub, and under it the check, which would give the answer away."""
    lines = cell["source"].split("\n")
    check = "\n".join(lines[span])
    del lines[span]
    stub = re.sub(r"\n{4,}", "\n\n\n", "\n".join(lines)).strip()
    said = [o for o in cell["outputs"] if "".join(o.get("text", "")) != "Not attempted yet.\n"]
    return [
        cell | {"source": stub, "outputs": said},
        _folded(cell | {"source": check, "outputs": []}, "the check"),
    ]


def _folded(cell: Cell, what: str) -> Cell:
    prompts = {"code_prompt_show": f"Show {what}", "code_prompt_hide": f"Hide {what}"}
    return cell | {"metadata": {"tags": ["hide-cell"], "mystnb": prompts}}
