"""`gallery site`: the notebooks and the docs as a static site, built by Sphinx with no network."""

import base64
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from gallery import files, paths
from gallery.owning import MANIFEST, Folder
from gallery.publishing import chooser, curriculum, public_results, published, scoreboard
from gallery.publishing.lesson_page import for_reading
from gallery.suite.catalogue import Lesson, guides
from gallery.suite.runner import prepare
from pickers import SetupError


def build(out: Path) -> Path:
    """The site's front page. An earlier site in `out` is replaced, and nothing else ever is."""
    if not all(map(importlib.util.find_spec, ("furo", "myst_nb", "sphinx_design"))):
        raise SetupError("The site needs Sphinx. Install the extra: pip install '.[site]'")
    prepare(out)
    if (
        any(not each.name.startswith(".") for each in out.iterdir())
        and not (out / MANIFEST).exists()
    ):
        raise SetupError(f"{out} holds other files. Name a new or empty --out.")
    with tempfile.TemporaryDirectory(prefix="gallery-") as scratch:
        source, built = Path(scratch, "source"), Path(scratch, "html")
        write_sources(source)
        _sphinx(source, built)
        Folder(out).mirror(built)
    return out / "index.html"


def _sphinx(source: Path, built: Path) -> None:
    options = ["--quiet", "--doctree-dir", str(source.with_name("trees"))]
    done = subprocess.run(
        [sys.executable, "-m", "sphinx", *options, "--jobs", "auto", str(source), str(built)],
        env={**os.environ, "NO_COLOR": "1", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    said = done.stderr.replace(f"{source}{os.sep}", "")
    if done.returncode:
        raise SetupError(f"Sphinx could not build the site: {' '.join(said.split())[:600]}")
    sys.stderr.write(said)


def write_sources(source: Path) -> None:
    """The folders are those of the repository, so that links between pages work in both."""
    shutil.copytree(paths.DATA / "site", source)
    shutil.copytree(paths.DOCS, source / "docs")
    (source / "cards").mkdir()
    for lesson in [*curriculum.uses(), *guides()]:
        files.write_text(source / "notebooks" / lesson.path.name, for_reading(lesson))
        if picture := lesson.picture:
            (source / "cards" / f"{lesson.number}.png").write_bytes(base64.b64decode(picture))
    board = scoreboard.shipped()
    parts = {
        "index.md": {
            "headline": published.summary(board),
            "cards": _cards(board),
            "contents": _contents(),
        },
        "choose.md": {"first": chooser.table("notebooks"), "tables": _choices(board)},
    }
    for name, slots in parts.items():
        text = files.read_text(source / name)
        for slot, part in slots.items():
            text = text.replace(f"<!-- {slot} -->", part)
        files.write_text(source / name, text)


def _verdict(lesson: Lesson, board: scoreboard.Board) -> str:
    if row := public_results.first_rows().get(lesson):
        return f"{row['arms'][row['rival']]['verdict']} against its rival on public tasks"
    return (
        f"{board[lesson]['verdict']} against its baseline on generated tasks"
        if lesson in board
        else ""
    )


def _cards(board: scoreboard.Board) -> str:
    lines = []
    for family in curriculum.families():
        lines += [f"## {family.title}", "::::{grid} 1 2 2 3", ":gutter: 3", ""]
        for lesson, use in family.uses.items():
            lines += [f":::{{grid-item-card}} {lesson.number} {lesson.short_title}"]
            lines += [f":link: notebooks/{lesson.name}", ":link-type: doc"]
            if lesson.picture:
                lines += [
                    f":img-top: cards/{lesson.number}.png",
                    f":img-alt: {lesson.short_title} at work",
                ]
            verdict = f" · {found}" if (found := _verdict(lesson, board)) else ""
            lines += ["", use, "", f"*{lesson.minutes} minutes{verdict}*", ":::"]
        lines += ["::::", ""]
    return "\n".join(lines)


def _contents() -> str:
    manual = sorted({page.stem for page in paths.DOCS.iterdir() if page.suffix != ".png"})
    trees = {"": ["choose", "docs/scoreboard", *(f"notebooks/{each.name}" for each in guides())]}
    for family in curriculum.families():
        trees[family.title] = [
            f"{each.number} {each.short_title} <notebooks/{each.name}>" for each in family.uses
        ]
    trees["Manual"] = [f"docs/{name}" for name in manual if name != "scoreboard"]
    return "\n".join(
        "\n".join(
            ["```{toctree}", ":hidden:", *[f":caption: {title}"] * bool(title), "", *pages, "```"]
        )
        for title, pages in trees.items()
    )


def _choices(board: scoreboard.Board) -> str:
    def measured(lesson: Lesson) -> str:
        row = public_results.first_rows().get(lesson) or board.get(lesson)
        if not row:
            return "not measured yet"
        return f"{_verdict(lesson, board)}, at {scoreboard.relative_cost(row):.1f}× the baseline's tokens"

    return "\n".join(
        f"## {family.problem}\n\n"
        + scoreboard.markdown_table(
            ["When", "Try", "Measured"],
            [
                [use, scoreboard.link(each, "notebooks"), measured(each)]
                for each, use in family.uses.items()
            ],
        )
        for family in curriculum.families()
    )
