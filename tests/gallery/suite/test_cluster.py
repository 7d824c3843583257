"""`--scheduler`, on two real Dask workers on loopback."""

import json
import threading
import time
from pathlib import Path

import nbformat
import psutil
import pytest
from distributed import LocalCluster

import desk
from fake_server import Say
from gallery.cli import main
from gallery.suite.notebooks import _joined


@pytest.fixture
def cluster(server):
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as local:
        yield local


def notebook(name, source):
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)]), name)
    return name


def outcomes(folder):
    report = json.loads(Path(folder, "report.json").read_bytes())["lessons"]
    shown = {
        path.name: [
            output.get("data") or output.get("text") or output.evalue
            for cell in nbformat.read(path, 4).cells
            for output in _joined(cell.get("outputs", []))
        ]
        for path in Path(folder).glob("*.ipynb")
    }
    return [lesson | {"seconds": 0} for lesson in report], shown


def test_a_worker_killed_midway_changes_no_result_and_leaves_no_kernel(cluster, tmp_path):
    mark = tmp_path / "first attempt"
    stalls_once = (
        f"import os, pathlib, time\nmark = pathlib.Path({str(mark)!r})\n"
        "if not mark.exists():\n    mark.write_text(str(os.getpid()))\n    time.sleep(600)\n6 * 7"
    )
    lessons = [notebook("stalls.ipynb", stalls_once), notebook("fails.ipynb", "1 / 0"), "25"]
    kernels = []

    def kill_its_worker():
        while not (mark.exists() and mark.stat().st_size):
            time.sleep(0.05)
        kernels.append(psutil.Process(int(mark.read_bytes())))
        workers = {nanny.pid for nanny in cluster.workers.values()}
        next(process for process in kernels[0].parents() if process.pid in workers).kill()

    threading.Thread(target=kill_its_worker, daemon=True).start()
    assert main(["run", *lessons, "--scheduler", cluster.scheduler_address, "--out", "far"]) == 1
    assert main(["run", *lessons, "--out", "near"]) == 1
    assert outcomes("far") == outcomes("near")
    assert [lesson["status"] for lesson in outcomes("far")[0]] == ["passed", "failed", "passed"]
    assert not kernels[0].is_running() or kernels[0].status() == psutil.STATUS_ZOMBIE


def test_bench_gives_the_same_figures_on_a_cluster(cluster, server, capsys):
    judged = Say('{"answer": "Mill Road", "is_right": true}')
    server.script = [lambda request: judged if "response_format" in request else Say("Mill Road")]
    rows = [{"question": "Where?", "answers": [answer]} for answer in ("Mill Road", "Elm Road")]
    Path("mine.jsonl").write_text("\n".join(map(json.dumps, rows)), "utf-8")
    command = [
        "bench",
        "self_consistency",
        "--tasks",
        "mine.jsonl",
        "--writer",
        "openai:m",
        "--json",
    ]
    assert main([*command, "--scheduler", cluster.scheduler_address]) == 0
    assert main(command) == 0
    far, near = map(json.loads, capsys.readouterr().out.splitlines())
    assert far == near
    assert far["arms"]["architecture"]["correct"] == [True, False]


def test_a_contest_loses_nothing_with_a_worker(cluster, server, tmp_path):
    """The user's files are away while the workers run, as they would be on another machine."""
    desk.lay_out(6)
    words = ["react", "agent.py", "--tools", "tools.py", "--tasks", "q.csv", "--writer", desk.MODEL]
    server.script = [desk.clerk]
    assert main(["bench", *words, "--out", "near"]) == 0

    def fatal(request):
        for name in ("agent.py", "tools.py", "q.csv"):
            Path(name).unlink()
        for nanny in list(cluster.workers.values()):
            psutil.Process(nanny.pid).kill()
        return desk.clerk(request)

    server.requests.clear()
    server.script = [*[desk.clerk] * 14, fatal, desk.clerk]
    assert main(["bench", *words, "--out", "far", "--scheduler", cluster.scheduler_address]) == 0
    assert not Path("q.csv").exists()
    far, near = ([run | {"seconds": 0} for run in desk.runs_in(each)] for each in ("far", "near"))
    assert far == near


def test_an_address_with_no_scheduler_is_one_line(capsys):
    assert main(["run", "25", "--scheduler", "nonsense://address"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "Cannot reach a Dask scheduler" in line
