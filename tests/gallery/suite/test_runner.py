"""`gallery run` on small notebooks of the tests' own, in real kernels."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import nbformat
import psutil
import pytest

from gallery import paths
from gallery.cli import main
from gallery.models import tape
from gallery.suite import warm

SLEEPER = (
    "import os, pathlib, time\npathlib.Path('pid').write_text(str(os.getpid()))\ntime.sleep(600)"
)


@pytest.fixture(autouse=True)
def shelf(monkeypatch, tmp_path):
    monkeypatch.setattr(paths, "NOTEBOOKS", tmp_path / "notebooks")
    monkeypatch.setenv("GALLERY_RECORDINGS", str(tmp_path / "recordings"))
    paths.NOTEBOOKS.mkdir()


def notebook(name, *sources):
    cells = [nbformat.v4.new_markdown_cell("# Title"), *map(nbformat.v4.new_code_cell, sources)]
    path = paths.NOTEBOOKS / f"{name}.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=cells), path)
    return path


def report():
    lessons = json.loads(Path("gallery-out/report.json").read_bytes())["lessons"]
    return {lesson["name"]: lesson for lesson in lessons}


def is_gone(pid):
    try:
        psutil.Process(pid).wait(10)
    except psutil.NoSuchProcess:
        pass
    except psutil.TimeoutExpired:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture(params=sorted({False, warm.AVAILABLE}), ids=lambda on: "warm" if on else "cold")
def forking(request, monkeypatch):
    monkeypatch.setattr(warm, "AVAILABLE", request.param)
    return request.param


def test_a_lesson_sees_nothing_of_the_one_before(forking):
    for name in ("01_first", "02_second"):
        notebook(
            name,
            f"import os, sys, json\nassert ('langgraph' in sys.modules) == {forking}",
            "assert not hasattr(json, 'left') and 'LEFT' not in os.environ",
            "json.left = os.environ['LEFT'] = 'behind'",
            "from gallery.models import connect\nconnect().recorded('abs', abs)(-2)",
        )
    assert main(["run", "-j", "1"]) == 0
    assert [lesson["model_calls"] for lesson in report().values()] == [1, 1]


@pytest.mark.skipif(not warm.AVAILABLE, reason="forks")
def test_lessons_start_cold_if_the_libraries_cannot_be_imported(monkeypatch, tmp_path):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "langgraph.py").write_text("raise ImportError('half installed')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "broken"), prepend=os.pathsep)
    notebook("01_needs_it", "import langgraph")
    notebook("02_does_not", "1")
    assert main(["run"]) == 1
    assert report()["01_needs_it"]["error"] == "ImportError: half installed"
    assert report()["02_does_not"]["status"] == "passed"


def test_failures_name_their_lesson_and_cell_and_do_not_stop_the_rest(forking, capsys):
    sources = [
        notebook("01_raises", "1", "raise ValueError('<b>\\x1b[31m')"),
        notebook("02_dies", "import os; os._exit(0)"),
        notebook("03_leaves", "raise SystemExit(0)", "assert False"),
        notebook("04_fine", "print('hello')"),
    ]
    before = [path.read_bytes() for path in sources]
    assert main(["run", "-j", "2"]) == 1
    assert [(x["status"], x["cell"]) for x in report().values()] == [
        ("failed", 3),
        ("failed", 2),
        ("failed", 2),
        ("passed", None),
    ]
    assert "01_raises, cell 3: ValueError: <b>" in capsys.readouterr().err
    assert len(ElementTree.parse("gallery-out/junit.xml").findall(".//failure")) == 3
    assert "hello" in Path("gallery-out/04_fine.ipynb").read_text("utf-8")
    assert [path.read_bytes() for path in sources] == before


def test_the_shards_run_every_lesson_once_between_them():
    names = [notebook(f"0{i}_lesson", "1").stem for i in (1, 2)]
    parts = []
    for shard in ("1/3", "2/3", "3/3"):
        assert main(["run", "--shard", shard]) == 0
        parts.append(list(report()))
    assert parts == [names[:1], names[1:], []]


def test_a_notebook_past_its_time_limit_is_ended(forking):
    notebook("01_slow", SLEEPER)
    notebook("02_slow", SLEEPER)
    assert main(["run", "--timeout", "1"]) == 1
    assert all("ran past 1 s" in lesson["error"] for lesson in report().values())


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_leaves_no_kernel_behind(stop, forking):
    notebook("01_slow", SLEEPER)
    notebook("02_waiting", "1")
    program = (
        "from gallery import cli, paths\nfrom gallery.suite import warm\n"
        f"paths.NOTEBOOKS, warm.AVAILABLE = paths.Path({str(paths.NOTEBOOKS)!r}), {forking}\n"
        "raise SystemExit(cli.main(['run', '-j', '1']))"
    )
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        while not (Path("pid").exists() and Path("pid").stat().st_size):
            assert run.poll() is None
            time.sleep(0.05)
        family = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(stop)
        assert (run.wait(60), run.stderr.read().strip()) == (130, "gallery: interrupted.")
    assert int(Path("pid").read_text("utf-8")) in [member.pid for member in family]
    assert all(is_gone(member.pid) for member in family)
    assert report()["01_slow"]["status"] == "failed"


def test_record_prunes_replay_rejects_the_unused_and_refresh_is_stable():
    uses = "from gallery.models import connect\nprint(connect('01_tool').recorded('abs', abs)(-2))"
    source = notebook("01_tool", uses)
    stale = {"key": "stale", "model": "abs", "request": {}, "response": 1}
    tape.append(paths.recording("01_tool"), stale)
    assert main(["run", "--mode", "record"]) == 0
    assert [entry["response"] for entry in tape.read(paths.recording("01_tool")).values()] == [2]
    assert main(["run", "--refresh"]) == 0
    refreshed = source.read_bytes()
    assert b"papermill" not in refreshed
    assert b'"2\\n"' in refreshed
    assert main(["run", "tool", "--refresh"]) == 0
    assert (source.read_bytes(), report()["01_tool"]["model_calls"]) == (refreshed, 1)
    tape.append(paths.recording("01_tool"), stale)
    assert main(["run", "1"]) == 1
    assert "1 recorded calls were not used" in report()["01_tool"]["error"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "77"], "no lesson '77'"),
        (["run", "--out", "notebooks"], "would overwrite"),
        (["run", "--out", "notebooks/01_a.ipynb"], "Cannot write"),
        (["run", "--mode", "live", "--refresh"], "--refresh"),
        (["run", "--fresh"], "--mode record"),
        (["run", "-j", "0"], "above 0"),
        (["run", "--shard", "0/2"], "from 1 to N"),
        (["run", "--mode", "record", "--scheduler", "x"], "Leave out --scheduler"),
        (["run", "--mode", "dream"], "invalid choice"),
        (["bench", "--tasks", "x.jsonl"], "Cannot read x.jsonl"),
        (["bench", "a"], "no exported experiment"),
        ([], "required"),
    ],
)
def test_bad_input_is_one_line_and_status_2(arguments, cause, capsys):
    notebook("01_a", "1")
    assert main(arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_a_readers_copy_in_the_output_folder_is_kept_and_an_earlier_run_is_replaced(capsys):
    source, mine = notebook("01_a", "1"), Path("mine/01_a.ipynb")
    mine.parent.mkdir()
    mine.write_bytes(edited := source.read_bytes().replace(b"Title", b"My notes"))
    assert main(["run", "--out", "mine"]) == 2
    assert "no run wrote" in capsys.readouterr().err
    assert mine.read_bytes() == edited
    assert [main(["run"]), main(["run"])] == [0, 0]
    executed = Path("gallery-out/01_a.ipynb")
    executed.write_bytes(edited := executed.read_bytes().replace(b"Title", b"My notes"))
    assert (main(["run"]), executed.read_bytes()) == (2, edited)


def test_a_replay_of_other_tasks_says_why_its_figures_fail():
    notebook("01_a", "assert n_tasks == 60")
    assert main(["run", "--mode", "replay", "--limit", "2"]) == 1
    assert "--mode auto" in report()["01_a"]["error"]


@pytest.mark.parametrize("command", ["run", "bench", "workshop"])
def test_an_empty_name_is_no_lesson(command, capsys):
    notebook("00_a", "1")
    assert main([command, ""]) == 2
    assert "no lesson ''" in capsys.readouterr().err
