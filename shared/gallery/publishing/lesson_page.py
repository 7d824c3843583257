"""A notebook as a page of the site: for reading, where the notebook is for running."""

import ast
import json
import re
import textwrap
from itertools import takewhile
from pathlib import Path
from typing import Any

from gallery import paths
from gallery.publishing.search_index import plain
from gallery.suite.catalogue import Lesson, lessons

Cell = dict[str, Any]
SHOWN = {"text/plain", "text/html", "image/png"}  # never Markdown or scripts
_MENTION = re.compile(
    r"`(?P<page>docs/[\w-]+\.md)`"
    r"|```.*?```|`[^`]*`|\[[^]]*\]\([^)]*\)|^#[^\n]*"  # code, links and headings stay as they are
    r"|(?P<lessons>\b[Ll]essons?\s+\d\d\b(?:(?:,|,?\s+(?:and|or|to))\s+\d\d\b(?!\s*(?:%|minutes)))*)",
    re.S | re.M,
)


def for_reading(lesson: Lesson, repository: str | None = None) -> str:
    notebook = lesson.read()
    cells = [shown for cell in notebook["cells"] for shown in _shown(cell)]
    if lesson.number.isdecimal():
        cells[0]["source"] = re.sub(r"\A# ", f"# {lesson.number} ", cells[0]["source"])
    links = [
        f"{{download}}`{what} <../downloads/{file.name}>`"
        for what, file in downloads(lesson).items()
    ]
    links += [f"[The repository]({repository})"] * bool(repository)
    title, _, opening = cells[0]["source"].partition("\n")
    cells[0]["source"] = f"{title}\n\n{' · '.join(links)}\n{opening}"
    _describe_pictures(cells)
    for number, cell in enumerate(cells):
        cell["id"] = f"cell-{number}"
    notebook["metadata"]["language_info"] = {"name": "python", "file_extension": ".py"}
    return json.dumps(notebook | {"cells": cells, "nbformat_minor": 5})


def downloads(lesson: Lesson) -> dict[str, Path]:
    module = Path(__file__).parents[1] / "architectures" / f"{lesson.module}.py"
    found = {"Download the notebook": lesson.path, "Download the module": module}
    return {what: file for what, file in found.items() if file.is_file()}


def first_trace(lesson: Lesson) -> str:
    cell = next(filter(_is_traced, lesson.read()["cells"]))
    return "".join("".join(output.get("text", "")) for output in cell["outputs"])


def _is_traced(cell: Cell) -> bool:
    return cell["cell_type"] == "code" and bool(
        re.search(r"^(\w+ = )?trace\(", "".join(cell["source"]), re.M)
    )


def _describe_pictures(cells: list[Cell]) -> None:
    """A picture's alternative text is the paragraph that introduces it."""
    before = ""
    for cell in cells:
        if cell["cell_type"] == "markdown":
            before = [before, *plain(cell["source"])][-1]
        elif any("image/png" in output.get("data", {}) for output in cell["outputs"]):
            is_graph = re.search(r"^draw\(", cell["source"], re.M)
            text = (
                "The nodes of the graph, and the edges between them."
                if is_graph
                else f"A plot. {before}"
            )
            cell["metadata"].setdefault("mystnb", {})["image"] = {
                "alt": textwrap.shorten(text, 240, placeholder="…")
            }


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
    if _is_traced(cell):
        cell["metadata"] = cell["metadata"] | {"tags": [*tags, "trace"]}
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
