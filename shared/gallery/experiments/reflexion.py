"""Reflexion: fail, write down why, and try again

Exported from notebooks/18_reflexion.ipynb. Make changes there.
"""

from collections.abc import Mapping
from functools import cache, partial
from typing import Any

from gallery.architectures import reflexion
from gallery.architectures.reflexion import build
from gallery.bench.coding import CodingTask, load_coding_tasks
from gallery.bench.curves import curve, in_stages, resample
from gallery.experiments import Arm, Experiment, Result, written
from gallery.models import Models, write
from gallery.tools.checkers import passing
from gallery.tools.code_runner import run_tests
from pickers import Judge

__all__ = ["EXPERIMENT"]

FUNCTIONS = {
    "Write a function to give the initials of a name, each followed by a dot.": [
        ("initials('ada lovelace')", "'A.L.'"),
        ("initials('Alan mathison Turing')", "'A.M.T.'"),
    ],
    "Write a function to find the second largest distinct number in a list.": [
        ("runner_up([5, 9, 9, 2])", "5"),
        ("runner_up([-1, -3])", "-3"),
    ],
    "Write a function to turn a number of seconds into minutes and seconds.": [
        ("clock(125)", "'2:05'"),
        ("clock(59)", "'0:59'"),
    ],
    "Write a function to hide all but the last four characters of a text.": [
        ("mask('1234567')", "'###4567'"),
        ("mask('abc')", "'abc'"),
    ],
    "Write a function to rotate a list to the right by k places.": [
        ("rotate([1, 2, 3, 4], 1)", "[4, 1, 2, 3]"),
        ("rotate([1, 2, 3], 5)", "[2, 3, 1]"),
    ],
    "Write a function to shorten each run of a letter to the letter and its count.": [
        ("squeeze('aaabcc')", "'a3b1c2'"),
        ("squeeze('aba')", "'a1b1a1'"),
    ],
    "Write a function to give the gaps between neighbouring numbers in a list.": [
        ("gaps([3, 10, 6])", "[7, 4]"),
        ("gaps([1])", "[]"),
    ],
    "Write a function to join words with commas, and 'and' before the last.": [
        ("listing(['a', 'b', 'c'])", "'a, b and c'"),
        ("listing(['x', 'y'])", "'x and y'"),
    ],
}
TASKS = [CodingTask(description, tuple(tests)) for description, tests in FUNCTIONS.items()]

CODER = (
    "You write Python. Give the function the name that the test calls. Reply with it alone, in a "
    "code block, with no comments."
)
LAST_WORD = CodingTask(
    "Write a function to give the last word of a sentence, capitalised.",
    [("last_word('a red fox')", "'Fox'")],
).question
FENCED = "```python\ndef last_word(sentence):\n    return {}.capitalize()\n```".format
SOLVED = [(LAST_WORD, FENCED("sentence.split()[-1]"))]
FAILURE = FENCED("sentence[-1]"), "Failed: last_word('a red fox') returned 'X', expected 'Fox'"
LESSON = (
    "I took the last letter, and the test wants the last word. Next time I will split the "
    "sentence into words first."
)
LESSONS = [(reflexion.post_mortem(LAST_WORD, *FAILURE, []), LESSON)]

TRIES = 10


def marked(task: CodingTask, result: Result, runner: Any) -> Result:
    """The held-out tests are run here, when the agent has finished."""
    check = passing(task.tests, setup=task.setup, runner=runner)
    is_right = cache(lambda answer: answer is not None and all(check("", answer).values()))
    return {**result, "right": is_right(result["answer"]), "curve": curve(result, is_right, 12)}


def resampling(models: Models, task: CodingTask, judge: Judge, *, tries: int) -> Result:
    runner = models.recorded("run_tests", run_tests)
    check = passing(task.tests[:1], setup=task.setup, runner=runner)

    def sample(n: int) -> str:
        settings: dict[str, Any] = {"temperature": 0.7 if n else None, "sample": n}
        return write(models.writer, task.question, system=CODER, examples=SOLVED, **settings)

    return marked(task, resample(sample, lambda a: all(check("", a).values()), tries), runner)


def arms(models: Models) -> Mapping[str, Arm[CodingTask]]:
    runner = models.recorded("run_tests", run_tests)
    coding: dict[str, Any] = {"instructions": CODER, "examples": SOLVED, "reflections": LESSONS}

    def ours(task: CodingTask, judge: Judge, **settings: Any) -> Result:
        checker = passing(task.tests[:1], setup=task.setup, runner=runner)
        graph = build(model=models.writer, checker=checker, **coding, **settings)
        return marked(task, in_stages(graph, task.question, after="evaluate"), runner)

    return {
        "architecture": ours,
        "baseline": partial(resampling, models, tries=1),
        "resampling": partial(resampling, models, tries=TRIES),
        "no_lessons": partial(ours, window=0),
    }


EXPERIMENT = Experiment(
    written(TASKS),
    arms,
    lambda task, result: result["right"],
    load=load_coding_tasks,
    rival="resampling",
    dataset="mbpp",
    metrics=lambda task, result: result["curve"],
)
