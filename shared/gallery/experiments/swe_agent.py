"""SWE-agent

Exported from notebooks/33_swe_agent.ipynb. Make changes there.
"""

from collections.abc import Mapping
from itertools import product
from typing import Any

from gallery.architectures.swe_agent import Editor, Task, build, check
from gallery.experiments import Arm, Experiment, Result
from gallery.legacy.reflexion import first_failure
from gallery.models import Models
from gallery.tools.code_runner import Runner, run_tests
from gallery.tools.retrieval import FaissRetriever
from gallery.tools.workspace import Refused, Workspace
from gallery.worlds.katas.repository import Bug, bugs
from pickers import Judge

__all__ = ["EXPERIMENT"]

SMALL: dict[str, Any] = {"prompts": ("afresh", "repair"), "max_tokens": 32, "brief": True}
MAX_EDITS = 6


def by_similarity(
    bug: Bug, workspace: Workspace, models: Models, runner: Runner, max_edits: int
) -> Result:
    """Rank every function by its likeness to the issue, and work down the ranking."""
    places = [(p.path, b) for p in sorted(workspace.search("")) for b in workspace.blocks(p.path)]
    texts = [f"{block.name.replace('_', ' ')}: {block.about}" for _, block in places]
    nearest = FaissRetriever.over(texts, models.embedder).invoke(bug.issue)
    editor = Editor(workspace, models.writer, SMALL["max_tokens"], brief=True)
    task = Task(issue=bug.issue, setup=bug.task["setup"], tests=bug.visible)
    for found, prompt in list(product(nearest, SMALL["prompts"]))[:max_edits]:
        path, block = places[int(found.id or 0)]
        try:
            change = editor.fix(path, block, prompt)
        except Refused:
            continue
        if not first_failure(check(workspace, task, bug.visible, runner)):
            resolved = not first_failure(check(workspace, task, bug.held_out, runner))
            return {"answer": change.diff, "status": "done", "resolved": resolved}
        workspace.undo(change)
    return {"answer": None, "status": "out_of_budget", "resolved": False}


def arms(models: Models) -> Mapping[str, Arm[Bug]]:
    runner = models.recorded("run_tests", run_tests)

    def architecture(bug: Bug, judge: Judge) -> Result:
        with bug.folder() as folder:
            tools: dict[str, Any] = {"workspace": Workspace(folder), "runner": runner}
            graph = build(
                judge, models.writer, held_out=bug.held_out, max_edits=MAX_EDITS, **tools, **SMALL
            )
            return graph.invoke({"task": bug.task})

    def retrieving(max_edits: int) -> Arm[Bug]:
        def arm(bug: Bug, judge: Judge) -> Result:
            with bug.folder() as folder:
                return by_similarity(bug, Workspace(folder), models, runner, max_edits)

        return arm

    return {
        "architecture": architecture,
        "baseline": retrieving(1),
        "pipeline": retrieving(MAX_EDITS),
    }


EXPERIMENT = Experiment(bugs, arms, lambda bug, result: result["resolved"], coin_flip=("choice",))
