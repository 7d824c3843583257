"""Corrective RAG

Exported from notebooks/24_corrective_rag.ipynb. Make changes there.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

from gallery.architectures.agentic_rag import mentions
from gallery.architectures.corrective_rag import GRADER, build, keywords, split
from gallery.bench.questions import Question, check_answer, load_questions
from gallery.experiments import Arm, Experiment, Result
from gallery.experiments.agentic_rag import shared
from gallery.legacy.self_rag import plain_rag
from gallery.models import Models
from gallery.tools.retrieval import FaissRetriever
from gallery.worlds.town.two_archives import Enquiry, enquiries
from pickers import Judge, Picker

__all__ = ["EXPERIMENT"]


def calibrated(models: Models) -> Picker[Any]:
    """`GRADER`, with a cut-off fitted to the records and strips that a tuning town's searches find."""
    practice, examples = enquiries(seed=1, n=25), []
    records = FaissRetriever.over(practice[0].passages, models.embedder, k=2)
    for task in practice:
        found = [document.page_content for document in records.invoke(task.question)]
        subject, _, answer = task.fact
        for passage in found + split(found[0]):
            states_it = any(mentions(s, subject) and mentions(s, answer) for s in split(passage))
            inputs = {"question": task.question, "passage": passage}
            examples.append((inputs, {"answers": states_it}))
    return GRADER.calibrate(models.judge, examples, cautious=False)


def arms(models: Models) -> Mapping[str, Arm[Question]]:
    index = shared(partial(FaissRetriever.over, embedder=models.embedder, k=3))
    for_the_town = shared(partial(calibrated, models))

    def corrective(task: Question, judge: Judge, picker: Picker[Any] | None = None) -> Result:
        web = index(task.web) if isinstance(task, Enquiry) else None
        picker = picker or (for_the_town() if web else GRADER)
        graph = build(models.judge, judge, retriever=index(task.passages), web=web, picker=picker)
        return graph.invoke({"task": task.question})

    def found(task: Question) -> tuple[list[str], list[str]]:
        own = index(task.passages).invoke(task.question)
        web = index(task.web).invoke(keywords(task.question)) if isinstance(task, Enquiry) else []
        return [d.page_content for d in own], [d.page_content for d in web]

    def baseline(task: Question, judge: Judge) -> Result:
        own, web = found(task)
        return plain_rag(models.judge, task.question, own + web)

    def fallback(task: Question, judge: Judge) -> Result:
        own, web = found(task)
        result = plain_rag(models.judge, task.question, own)
        if result["status"] == "abstained" and web:
            return plain_rag(models.judge, task.question, web)
        return result

    return {
        "architecture": corrective,
        "baseline": baseline,
        "fallback": fallback,
        "uncalibrated": partial(corrective, picker=GRADER),
    }


EXPERIMENT = Experiment(
    tasks=enquiries, arms=arms, check=check_answer, coin_flip=("answers",), load=load_questions
)
