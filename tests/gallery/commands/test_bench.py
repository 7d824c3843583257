"""The scoreboard and reports, with each lesson's measurement scripted."""

import json
from pathlib import Path

import pytest

from gallery import paths
from gallery.bench.comparison import Comparison, Score
from gallery.cli import main
from gallery.commands import trials
from gallery.suite.reports import Outcome

RIGHT = {"self_rag": (30, 10), "debate": (10, 30), "self_consistency": (20, 20)}
COMMAND = ["bench", *RIGHT, "--json"]


def measured(lesson, trial):
    def score(right, tokens):
        usage = {"calls": 1, "input_tokens": tokens, "output_tokens": 0}
        return Score([{}] * 30, [i < right for i in range(30)], [usage] * 30)

    ours, theirs = RIGHT[lesson.module]
    arms = {"architecture": score(ours, 300), "baseline": score(theirs, 100)}
    result = Comparison(range(30), arms, "")._data()
    result |= {"name": lesson.module, "tasks": trial.origin, "errors": [], "table": ""}
    return Outcome(lesson.name, "passed"), json.loads(json.dumps(result | {"models": ["m"]}))


@pytest.fixture
def ran(monkeypatch):
    """The lessons measured so far. Ctrl-C comes during the one whose turn is in `ran.stop_at`."""

    class Ran(list):
        stop_at = None

    def scripted(lessons, trial, *_):
        for lesson in lessons:
            if len(log) == log.stop_at:
                log.stop_at = None
                raise KeyboardInterrupt
            log.append(lesson.module)
            yield measured(lesson, trial)

    log = Ran()
    monkeypatch.setattr(trials, "bench", scripted)
    return log


def test_the_scoreboard_shows_losses_and_does_not_rank_lessons_on_their_own_tasks(ran):
    def board():
        text = Path("gallery-out/scoreboard.md").read_text("utf-8")
        return text, [line[2:4] for line in text.splitlines() if line[2:4].isdigit()]

    assert main(COMMAND) == 0
    text, order = board()
    assert "1 won, 1 lost and 1 inconclusive" in text
    assert "| 28 Debate | 30 | 33% (19% to 51%) | 100%; the architecture **loses** (" in text
    assert "do not rank" in text
    assert order == ["25", "21", "28"]
    assert Path("gallery-out/scoreboard.png").read_bytes().startswith(b"\x89PNG")


def test_an_interrupted_run_says_so_and_keeps_the_last_whole_scoreboard(ran):
    assert main(COMMAND) == 0
    before = Path("gallery-out/scoreboard.md").read_bytes()
    ran.stop_at = len(ran) + 1
    assert main(COMMAND) == 130
    lessons = json.loads(Path("gallery-out/report.json").read_bytes())["lessons"]
    assert [lesson["status"] for lesson in lessons] == ["passed", "failed", "failed"]
    assert Path("gallery-out/scoreboard.md").read_bytes() == before


def test_a_changed_copy_is_not_measured_as_the_shipped_code(ran, capsys):
    mine = Path("25_self_rag.ipynb")
    mine.write_bytes((paths.NOTEBOOKS / mine.name).read_bytes())
    assert main(["bench", str(mine)]) == 0
    mine.write_bytes(mine.read_bytes().replace(b"k: int = 3", b"k: int = 1"))
    assert main(["bench", str(mine)]) == 2
    assert "gallery run PATH" in capsys.readouterr().err
    assert ran == ["self_rag"]


def test_a_task_file_with_nothing_to_search_is_refused(ran, capsys):
    Path("t.jsonl").write_text('{"question": "Who?", "answer": "Ira", "notes": "Ira."}', "utf-8")
    assert main(["bench", "self_rag", "--tasks", "t.jsonl"]) == 2
    assert "self_rag needs --docs, or passages" in capsys.readouterr().err


def test_a_tilde_in_the_output_folder_is_the_home_folder(ran, monkeypatch, tmp_path):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    assert main(["bench", "self_rag", "--out", "~/board"]) == 0
    assert (tmp_path / "home/board/scoreboard.md").exists()
