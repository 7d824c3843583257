"""Accuracy against tokens, from the stages of one run: what it would have answered had it stopped there."""

from collections.abc import Callable
from typing import Any

from gallery.bench.experiment import Result
from gallery.models.errors import Unfinished
from gallery.runtime import Graph
from gallery.runtime.usage import Usage, metering


def tokens(usage: Usage) -> int:
    return usage.get("input_tokens", 0) + usage.get("output_tokens", 0)


def in_stages(graph: Graph, task: Any, *, after: str) -> Result:
    """A run's result, with `stages`: its answer and tokens each time that the node `after` has run."""
    stages, is_due, state = [], False, dict[str, Any]()
    chunk: Any
    for mode, chunk in graph.stream({"task": task}, stream_mode=["updates", "values"]):
        if mode == "updates":
            is_due |= after in chunk
            continue
        state = chunk
        if is_due:
            stages.append((state["answer"], tokens(state["usage"])))
        is_due = False
    return state | {"stages": stages}


def resample(draw: Callable[[int], str], passes: Callable[[str], bool], tries: int) -> Result:
    """The rival of every loop: fresh samples until one passes. If none does, the first stands."""
    answer, is_found, stages = None, False, []
    with metering() as meter:
        for number in range(tries):
            try:
                text = draw(number)
            except Unfinished:
                pass
            else:
                is_found = passes(text)
                answer = text if is_found or answer is None else answer
            stages.append((answer, tokens(meter.usage)))
            if is_found:
                break
    return {"answer": answer, "status": "done" if is_found else "out_of_budget", "stages": stages}


def curve(result: Result, is_right: Callable[[Any], bool], length: int) -> dict[str, float]:
    """For each stage n, `right_n`, and `unspent_n`: the tokens still to come. A short run stays at its last.

    A failed run has no metrics, so at every stage it counts as wrong and at its full cost.
    """
    stages, metrics = result.get("stages", []), dict[str, float]()
    for n in range(1, length + 1) if stages else ():
        answer, spent = stages[min(n, len(stages)) - 1]
        metrics[f"right_{n}"] = answer is not None and is_right(answer)
        metrics[f"unspent_{n}"] = stages[-1][1] - spent
    return metrics
