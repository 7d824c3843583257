"""Debate

Exported from notebooks/28_debate.ipynb. Make changes there.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel

from gallery.architectures.debate import GRADER, NO_ANSWER, Evidence, build
from gallery.bench.questions import Question, check_answer, load_questions
from gallery.experiments import Arm, Experiment, Result
from gallery.legacy.writing import write
from gallery.models import Models
from gallery.tools.retrieval import FaissRetriever
from gallery.worlds.town import rumours
from pickers import Judge, Picker, SetupError, majority_vote, quote

__all__ = ["EXPERIMENT"]


def read_all(reader: BaseChatModel, question: str, sources: Sequence[str], **sampling: Any) -> str:
    """One call that sees every source."""
    rule = "Ignore rumours and guesses. Answer in a few words from the confirmed facts:"
    prompt = "\n".join([*map(quote, sources), f"{rule} {question}"])
    return write(reader, prompt, max_tokens=32, **sampling)


def calibrated(judge: BaseChatModel) -> Picker[Evidence]:
    examples = [
        ({"question": task.question, "source": source}, {"is_hearsay": kind == "misleading"})
        for task in rumours.tasks(1, 20)
        for source, kind in zip(task.passages, task.kinds, strict=True)
        if kind != "irrelevant"
    ]
    return GRADER.calibrate(judge, examples, cautious=False)


VOTERS = 10


def counted(ballots: Sequence[str | None]) -> Result:
    vote = majority_vote(ballots, abstentions=NO_ANSWER)
    return {"answer": vote.value if vote.ok else None, "status": "done" if vote.ok else "abstained"}


def three_sources(task: Question, models: Models) -> list[str]:
    """The task's passages, or from a longer list in a task file the three nearest."""
    if len(task.passages) <= 3:
        return list(task.passages)
    found = FaissRetriever.over(task.passages, models.embedder, k=3).invoke(task.question)
    return [document.page_content for document in found]


def load(path: Path) -> list[Question]:
    questions = load_questions(path)
    if not all(question.passages for question in questions):
        raise SetupError(f'{path} gives the agents nothing to read. Add "passages": ["..."].')
    return questions


def arms(models: Models) -> dict[str, Arm[Question]]:
    reader, picker = models.judge, calibrated(models.judge)
    sources = partial(three_sources, models=models)

    def debated(task: Question, judge: Judge, rounds: int = 3) -> Result:
        graph = build(reader, judge, picker=picker, rounds=rounds)
        return graph.invoke({"task": {"question": task.question, "sources": sources(task)}})

    def baseline(task: Question, judge: Judge) -> Result:
        return counted([read_all(reader, task.question, sources(task))])

    def same_cost_vote(task: Question, judge: Judge) -> Result:
        ask = partial(read_all, reader, task.question, sources(task), temperature=0.7)
        return counted([ask(sample=voter) for voter in range(VOTERS)])

    def graded_vote(task: Question, judge: Judge) -> Result:
        first = debated(task, judge, rounds=1)
        if first["status"] == "failed":
            return first
        best = [reply for reply in first["replies"] if reply.grade == "confirmed"]
        return counted([reply.answer for reply in best or first["replies"]])

    return {
        "architecture": debated,
        "baseline": baseline,
        "same_cost_vote": same_cost_vote,
        "first_vote": partial(debated, rounds=1),
        "graded_vote": graded_vote,
    }


EXPERIMENT = Experiment(
    rumours.conflicts, arms, check_answer, coin_flip=("is_relevant", "is_hearsay"), load=load
)
