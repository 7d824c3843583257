"""Self-RAG: retrieve, write, and check each sentence against its source

Exported from notebooks/25_self_rag.ipynb. Make changes there.
"""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from threading import Lock
from typing import Any

from gallery.architectures import self_rag
from gallery.architectures.self_rag import build, reading
from gallery.bench import replies
from gallery.bench.questions import Question, load_questions
from gallery.experiments import Arm, Experiment, Result, written
from gallery.models import ModelError, Models, write
from gallery.models.errors import InputTooLong
from gallery.tools.search import HybridRetriever
from pickers import Judge

__all__ = ["EXPERIMENT"]

HANDBOOK = (
    "The Heron kettle holds 1.7 litres. It has a warranty of two years.",
    "The Heron kettle was designed by Imke Brandt, who joined the company in 2016.",
    "The Otter toaster has four slots and a warranty of five years.",
    "The Wren blender has a glass jug, and its motor draws 900 watts.",
    "Imke Brandt was born in Bremen, and studied in Delft.",
    "Descale a kettle once a month with citric acid. Never use bleach.",
    "Unused goods may be returned within 30 days. Refunds take one week.",
    "Repairs are made at the workshop in Leeds, which is closed on Mondays.",
)
MILL = "The mill at Alder Bridge was built in 1820 by Tom Reed. It closed in 1931."
READINGS = [
    (self_rag.reading("Who built the mill at Alder Bridge?", [MILL]), "Tom Reed built it."),
    (self_rag.reading("Who bought the mill in 1931?", [MILL]), "Unanswerable."),
    (self_rag.reading("When did the mill close?", [MILL]), "It closed in 1931."),
]


def as_result(answer: str) -> Result:
    return {"answer": answer, "status": "abstained" if "unanswerable" in answer.lower() else "done"}


def read_by(judge: Judge, question: str, passages: Sequence[str]) -> Result:
    """Plain RAG, over as many of the passages as fit the judge's context."""
    how = 'Answer in a few words, from the passages. If they do not say, reply "unanswerable".'
    try:
        return as_result(write(judge, f"{reading(question, passages)}\n{how}"))
    except ModelError as error:
        if passages[1:] and isinstance(error.__cause__, InputTooLong):
            return read_by(judge, question, passages[:-1])
        raise


def arms(models: Models) -> Mapping[str, Arm[Question]]:
    index, indexing = cache(partial(HybridRetriever.over, embedder=models.embedder, k=3)), Lock()

    def retriever_for(task: Question) -> HybridRetriever:
        with indexing:  # tasks run side by side, and those that share passages share one index
            return index(task.passages)

    def ours(task: Question, judge: Judge, **settings: Any) -> Result:
        settings |= {"retriever": retriever_for(task), "examples": READINGS}
        return build(models.writer, judge, **settings).invoke({"task": task.question})

    def nearest(task: Question) -> list[str]:
        return [each.page_content for each in retriever_for(task).invoke(task.question)]

    def plain(task: Question, judge: Judge, **settings: Any) -> Result:
        return as_result(write(models.writer, reading(task.question, nearest(task)), **settings))

    may_abstain = (
        'Answer in one sentence, using only the passages. If they do not say, reply "Unanswerable."'
    )
    return {
        "architecture": ours,
        "baseline": partial(plain, system="Answer in one sentence."),
        "may_abstain": partial(plain, system=may_abstain, examples=READINGS),
        "judge_reads": lambda task, judge: read_by(judge, task.question, nearest(task)),
        "no_judge": partial(ours, picker=None),
    }


def is_right(task: Question, result: Result) -> bool:
    if result["status"] == "abstained" or replies.declines(result["answer"] or ""):
        return not task.answers
    return any(replies.holds(result["answer"], answer) for answer in task.answers)


def by_kind(task: Question, result: Result) -> dict[str, float]:
    """Shares of all the tasks."""
    right, gave_one = is_right(task, result), result["status"] != "abstained"
    found, wrong = right and bool(task.answers), gave_one and not right
    return {"answerable": bool(task.answers), "found": found, "wrong": wrong}


ASKED = {
    "How long is the warranty on the Otter toaster?": ("five years",),
    "How long is the warranty on the Wren blender?": (),
    "Where was the designer of the Heron kettle born?": ("Bremen",),
    "On which day is the workshop closed?": ("Monday", "Mondays"),
    "Who designed the Otter toaster?": (),
    "What should I use to descale a kettle?": ("citric acid",),
    "How many watts does the Heron kettle draw?": (),
    "Within how many days can used goods be returned?": (),
}
TASKS = [Question(text, answers, HANDBOOK) for text, answers in ASKED.items()]
EXPERIMENT = Experiment(
    written(TASKS),
    arms,
    is_right,
    load=load_questions,
    rival="judge_reads",
    dataset="squad2",
    size=100,
    metrics=by_kind,
)
