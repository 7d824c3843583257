"""Language Agent Tree Search

Exported from notebooks/22_lats.ipynb. Make changes there.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

from gallery.architectures import lats
from gallery.architectures.lats import build
from gallery.bench.coding import CodingTask, load_coding_tasks
from gallery.bench.curves import in_stages
from gallery.experiments import Arm, Experiment, Result, written
from gallery.experiments.reflexion import (
    CODER,
    FAILURE,
    LAST_WORD,
    LESSON,
    SOLVED,
    TASKS,
    marked,
    resampling,
)
from gallery.models import Models
from gallery.tools.checkers import passing
from gallery.tools.code_runner import run_tests
from pickers import Judge

__all__ = ["EXPERIMENT"]

REFLECTIONS = [(lats.post_mortem(LAST_WORD, [FAILURE]), LESSON)]
CODING: dict[str, Any] = {"instructions": CODER, "examples": SOLVED, "reflections": REFLECTIONS}


def arms(models: Models) -> Mapping[str, Arm[CodingTask]]:
    runner = models.recorded("run_tests", run_tests)

    def ours(task: CodingTask, judge: Judge, **settings: Any) -> Result:
        checker = passing(task.tests[:1], setup=task.setup, runner=runner)
        graph = build(model=models.writer, checker=checker, **CODING, **settings)
        return marked(task, in_stages(graph, task.question, after="back_up"), runner)

    return {
        "architecture": ours,
        "baseline": partial(resampling, models, tries=1),
        "resampling": partial(resampling, models, tries=12),
        "no_judge": partial(ours, picker=None),
    }


EXPERIMENT = Experiment(
    written(TASKS),
    arms,
    lambda task, result: result["right"],
    load=load_coding_tasks,
    rival="resampling",
    dataset="mbpp",
    size=100,
    metrics=lambda task, result: result["curve"],
)
