import json
from pathlib import Path

import pytest

from gallery.cli import main
from gallery.commands.ask import SETTINGS

MANUAL = """\
# Warranty

The Osprey kettle has a warranty of three years. Keep your receipt.

# Cleaning

Descale the kettle with white vinegar once a month.
"""


@pytest.fixture(autouse=True)
def manuals():
    Path("manuals").mkdir()
    Path("manuals/Kettle é.MD").write_text(MANUAL, "utf-16", newline="\r\n")
    Path("manuals/shop.html").write_text("<h1>Hours</h1><p>The shop opens at nine.</p>", "utf-8")


def ask(name, question, capsys):
    assert (
        main(["ask", name, question, "--docs", "manuals", "--json", "--writer", "local:small"]) == 0
    )
    return json.loads(capsys.readouterr().out)


@pytest.mark.live
@pytest.mark.parametrize("name", SETTINGS)
def test_the_answer_cites_its_file_and_place_or_there_is_none(name, capsys):
    found = ask(name, "how long is the warranty of the kettle?", capsys)
    assert (found["version"], found["status"]) == (1, "done")
    assert "three years" in found["answer"]
    cited = [(Path(source["file"]).name, source["place"]) for source in found["sources"]]
    assert ("Kettle é.MD", "line 3") in cited
    missing = ask(name, "What is the capital of France?", capsys)
    assert (missing["status"], missing["answer"], missing["sources"]) == ("abstained", None, [])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["debate", "Why?", "--docs", "manuals"], "does not answer from documents"),
        (["self_rag", " ", "--docs", "manuals"], "The question must"),
        (["self_rag", "Why?", "--docs", "absent"], "no file or folder"),
        (["graph_rag", "Why?", "--docs", "manuals", "--max-passages", "2"], "over 2 passages"),
        (["self_rag", "Why?"], "--docs"),
    ],
)
def test_bad_input_is_one_line_and_status_2(arguments, cause, capsys):
    assert main(["ask", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
