"""Blackboard

Exported from notebooks/07_blackboard.ipynb. Make changes there.
"""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableLambda

from gallery.architectures.blackboard import (
    SCHEDULER,
    Merit,
    Source,
    build,
    value_in,
)
from gallery.experiments import Arm, Experiment, Result
from gallery.legacy.self_rag import is_answer
from gallery.models import Models
from gallery.worlds.town.dossiers import OFFICES, Case, Record, check_dossier, dossier_cases
from pickers import Judge, Picker

__all__ = ["EXPERIMENT"]


def look_up(question: str, *, office: str, records: Sequence[Record]) -> list[Document]:
    return [
        Document(record.text)
        for record in records
        if record.office == office
        and any(re.search(rf"\b{re.escape(key)}\b", question) for key in record.filed_under)
    ]


def sources_for(case: Case) -> list[Source]:
    sources = []
    for name, office in OFFICES.items():
        retriever = RunnableLambda(partial(look_up, office=name, records=case.records))
        sources += [Source(f"{name}: {s}", s, q, retriever) for s, q in office.questions.items()]
    return sources


def take_turns(reader: BaseChatModel, sources: Sequence[Source], clue: Mapping[str, str]) -> Result:
    """Go round the roster, taking the first answer for each slot, until a round adds nothing."""
    board, waiting, size = dict(clue), list(sources), 0
    while len(board) > size:
        size = len(board)
        for source in list(waiting):
            if source.is_triggered(board):
                waiting.remove(source)
                question = source.question.format_map(board)
                records = [found.page_content for found in source.retriever.invoke(question)]
                if records and is_answer(value := value_in(reader, question, records)):
                    board[source.gives] = value
    complete = all(source.gives in board for source in sources)
    return {"answer": board, "status": "done" if complete else "abstained"}


def current_only(bid: Merit) -> int:
    return 4 if bid.answers and bid.is_current else 0


def arms(models: Models) -> Mapping[str, Arm[Case]]:
    def blackboard(case: Case, judge: Judge, picker: Picker[Any] = SCHEDULER) -> Result:
        graph = build(models.judge, judge, sources=sources_for(case), picker=picker)
        return graph.invoke({"task": case.clue})

    return {
        "architecture": blackboard,
        "baseline": lambda case, judge: take_turns(models.judge, sources_for(case), case.clue),
        "current_only": partial(blackboard, picker=SCHEDULER.with_composer(current_only)),
    }


EXPERIMENT = Experiment(
    tasks=dossier_cases, arms=arms, check=check_dossier, coin_flip=("answers", "is_current")
)
