"""Tasks in the layout of MBPP: a function to write, one test that is shown, and the rest held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gallery.bench.scorers import cases_of
from gallery.bench.tasks import load_tasks
from gallery.tools.code_runner import Case
from pickers import SetupError


@dataclass(frozen=True)
class CodingTask:
    """An agent may see and run only the first of `tests`. `setup` is code that they need."""

    description: str
    tests: Sequence[Case]
    setup: str = ""
    id: str = ""

    @property
    def question(self) -> str:
        return "{}\nIt should pass this test: {} == {}".format(self.description, *self.tests[0])


def load_coding_tasks(path: str | Path) -> list[CodingTask]:
    tasks = []
    for task in load_tasks(path):
        setup, tests = cases_of(task)
        if len(tests) < 2:
            raise SetupError(f"{task.place} has one test. Give one to show, and more to hold out.")
        tasks.append(CodingTask(task.question, tuple(tests), setup, task.id))
    return tasks
