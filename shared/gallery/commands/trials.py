"""Runs each comparison of `gallery bench` in a process of its own, here or on a cluster."""

import json
import sys
import tempfile
from collections.abc import Generator, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from gallery.commands.measuring import Trial, measure
from gallery.suite import cluster, processes, progress
from gallery.suite.catalogue import Lesson
from gallery.suite.processes import Child, Watch
from gallery.suite.reports import Outcome
from pickers import SetupError

Measured = tuple[Outcome, dict[str, Any] | None]


def bench(
    lessons: Sequence[Lesson], trial: Trial, jobs: int, timeout: float, scheduler: str | None = None
) -> Generator[Measured, None, None]:
    """Each lesson's outcome as it ends, with its comparison as JSON data unless it failed."""
    if not scheduler:
        with progress.display(_describe) as watch:
            yield from _here(lessons, trial, jobs, timeout, watch)
        return
    work = {each.name: partial(_on_worker, each.name, trial, timeout) for each in lessons}
    for _, measured in cluster.spread(
        scheduler, work, lambda name, reason: (Outcome(name, "failed", error=reason), None)
    ):
        yield measured


def _here(
    lessons: Sequence[Lesson], trial: Trial, jobs: int, timeout: float, watch: Watch
) -> Iterator[Measured]:
    with tempfile.TemporaryDirectory(prefix="gallery-", ignore_cleanup_errors=True) as scratch:
        children = []
        for lesson in lessons:
            folder = Path(scratch) / lesson.name
            folder.mkdir()
            (folder / "order.json").write_text(json.dumps([lesson.name, asdict(trial)]), "utf-8")
            children.append(
                Child(lesson.name, __name__, folder, {"GALLERY_LEDGER": str(folder / "ledger")})
            )
        with processes.running(children, jobs, timeout, watch) as ended:
            for child in ended:
                yield _settle(child, timeout)


def _on_worker(name: str, trial: Trial, timeout: float) -> Measured:
    (measured,) = _here([Lesson(Path(f"{name}.ipynb"))], trial, 1, timeout, lambda active: None)
    trial.forget()
    return measured


def _describe(child: Child) -> str:
    done = child.read("done").splitlines()
    return f"{done[-1]} has done {done.count(done[-1])} tasks" if done else "starting"


def _settle(child: Child, timeout: float) -> Measured:
    ledger = child.read("ledger")
    calls, live = ledger.count("\n"), ledger.count(" live\n")
    outcome = Outcome(child.name, "passed", round(child.seconds, 1), calls, live)
    if child.returncode == 0:
        return outcome, json.loads(child.read("result.json"))
    if problem := child.read("setup"):
        raise SetupError(problem)
    outcome.status, outcome.detail = "failed", child.read("log")[-4000:]
    last_words = outcome.detail.strip().rpartition("\n")[2] or f"exit status {child.returncode}"
    outcome.error = (
        f"it ran past {timeout:g} s. Raise --timeout." if child.timed_out else last_words
    )
    return outcome, None


def _work(folder: Path) -> int:
    name, settings = json.loads((folder / "order.json").read_bytes())
    try:
        with (folder / "done").open("a", buffering=1, encoding="utf-8") as done:

            def note(arm: str) -> None:
                done.write(f"{arm}\n")

            result = measure(Lesson(Path(f"{name}.ipynb")), Trial(**settings), note)
    except SetupError as error:
        (folder / "setup").write_text(str(error), "utf-8")
        return 2
    (folder / "result.json").write_text(json.dumps(result), "utf-8")
    return 0


if __name__ == "__main__":
    processes.leave_with_parent()
    sys.exit(_work(Path(sys.argv[1])))
