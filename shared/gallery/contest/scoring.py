"""Makes one run: waits out any outage, scores the answer, and says what went wrong."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from langchain_core.messages import BaseMessage

from gallery.bench import replies
from gallery.bench.experiment import Result
from gallery.bench.running import outlasting_outages
from gallery.bench.scorers import PASS_MARK, Grade
from gallery.bench.tasks import Task
from gallery.contest.contestant import OWN, Contestant
from gallery.contest.resuming import caching
from gallery.contest.runs import Run, as_data, as_message, clipped
from gallery.contest.spending import Purse, Tally, tallying
from gallery.models import outages
from gallery.models.secrets import without_secrets
from pickers import Decision, SetupError, clients


def run(contestant: Contestant, task: Task, scorer: str, purse: Purse) -> Run:
    def attempt() -> Run:
        started, is_own = time.monotonic(), contestant.arm == OWN
        with (
            tallying(purse) as tally,
            caching([contestant.label, task.id]) if is_own else nullcontext(),
        ):
            result = _solved(contestant, task, tally)
        seconds = time.monotonic() - started
        with tallying(purse):  # a rubric's calls are paid for, but are not the contestant's
            has_failed = result.get("status") == "failed"
            grade = Grade(0) if has_failed else contestant.grade(task, result)
        return _written_up(contestant, task, scorer, result, grade, tally, seconds)

    return outlasting_outages(attempt, lambda: purse.reason is not None)


def _solved(contestant: Contestant, task: Task, tally: Tally) -> Result:
    try:
        result = contestant.solve(task)
    except SetupError:
        raise
    except (Exception, SystemExit) as error:
        tally.errors += [error] * (
            clients.status_of(error) == 429
        )  # from a client that we cannot see
        result = {"answer": None, "status": "failed", "error": clients.describe(error)}
    for trouble in tally.errors if result.get("status") == "failed" else []:
        if clients.is_out_of_credit(trouble):
            raise SetupError(f"The account behind {contestant.label} has no credit left. Add some.")
        outages.note(trouble)
    return result


def _written_up(
    contestant: Contestant,
    task: Task,
    scorer: str,
    result: Result,
    grade: Grade,
    tally: Tally,
    seconds: float,
) -> Run:
    answer = None if result.get("answer") is None else str(result["answer"])
    status, score = result.get("status") or "done", grade.score
    correct = None if score is None else score >= PASS_MARK
    if scorer != "lesson":  # which has its own rule for abstaining
        if status == "done" and not correct and replies.declines(answer or ""):
            status = "abstained"
        if task.answers == () and status == "abstained":
            correct, score = True, 1.0
    said = [m for m in result.get("messages") or [] if isinstance(m, BaseMessage)]
    messages = list(map(as_message, said)) or tally.steps
    decisions = [*(result.get("decisions") or []), grade.decision]
    counts, costs = [sum(call["tokens"]) for call in tally.calls], [c["cost"] for c in tally.calls]
    is_seen = all(counts) and (bool(counts) or bool(contestant.models))
    error = result.get("error") and clipped(str(result["error"]))
    fields: dict[str, Any] = {
        "contestant": contestant.label,
        "name": contestant.name,
        "arm": contestant.arm,
        "writer": contestant.writer,
        "task": task.id,
        "question": task.question,
        "expected": None if task.answers is None else list(task.answers),
        "answer": answer,
        "status": status,
        "correct": correct,
        "score": score,
        "scorer": scorer,
        "reason": ""
        if correct
        else error or grade.reason or _reason(task, status, answer, messages),
        "calls": len(tally.calls),
        "tokens": sum(counts) if is_seen else None,
        "cost": sum(costs) if is_seen and None not in costs else None,
        # Time says nothing of a run that found some of its calls already made.
        "seconds": round(seconds, 3) if len(tally.live) == len(tally.calls) else None,
        "error": error,
        "metrics": {}
        if status == "failed"
        else {k: float(v) for k, v in contestant.metrics(task, result).items()},
        "messages": messages,
        "model_calls": tally.calls,
        "decisions": [as_data(each) for each in decisions if isinstance(each, Decision)],
    }
    return Run(**without_secrets(fields))


def _reason(task: Task, status: str, answer: str | None, messages: Sequence[dict[str, Any]]) -> str:
    """What code can tell of a miss."""
    opening = {"abstained": "It abstained.", "out_of_budget": "It ran out of steps."}.get(status)
    usual = "It answered, where abstaining was right." if task.answers == () else "It was wrong."
    results = [message for message in messages if message["role"] == "tool"]
    errors = [message for message in results if message.get("is_error")]
    held = (replies.holds(m["text"], right) for m in results for right in task.answers or ())
    if any(held):
        cause = "A tool's result held the right answer."
    elif errors:
        cause = f"A call to {errors[-1].get('name')} failed: {errors[-1]['text']:.200}"
    elif results:
        cause = "No tool's result held the right answer." if task.answers else ""
    else:
        cause = "It used no tool."
    return f"{opening or usual} {cause}".strip()
