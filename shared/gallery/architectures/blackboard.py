"""Blackboard

Exported from notebooks/07_blackboard.ipynb. Make changes there.
"""

import re
from collections.abc import Mapping, Sequence
from string import Formatter
from typing import Annotated, Any, NamedTuple

from langchain_core.language_models import BaseChatModel
from langchain_core.retrievers import RetrieverLike
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

from gallery.architectures.common import Graph, Input, Run, Update, bounded, failed, node
from gallery.legacy.guards import not_a_label, reaching
from gallery.legacy.self_rag import is_answer, read
from gallery.models import ModelError
from pickers import Ask, Choice, Decision, Judge, Measured, Picker

__all__ = ["build"]


class Source(NamedTuple):
    """Fills the slot `gives` from what `retriever` finds. Each `{slot}` in `question` is a need."""

    name: str
    gives: str
    question: str
    retriever: RetrieverLike

    @property
    def needs(self) -> set[str]:
        return {slot for _, slot, _, _ in Formatter().parse(self.question) if slot is not None}

    def is_triggered(self, board: Mapping[str, object]) -> bool:
        return self.gives not in board and self.needs <= set(board)


def value_in(reader: BaseChatModel, question: str, records: Sequence[str]) -> str:
    """The reader's answer, trimmed so that it can fill a gap in another question."""
    return re.sub(r"^an? |\.$", "", read(reader, question, records))


class Merit(BaseModel):
    """What is known about a bid before it is acted on."""

    answers: Annotated[
        bool, Ask("Does the passage {record} provide a valid answer to the question {question}?")
    ]
    is_current: Annotated[
        bool,
        Ask(
            "Record: {record}\nWhat is this record about?",
            labels={"how things are now": True, "how things were many years ago": False},
        ),
    ]
    on_firm_ground: Annotated[bool, Measured(lambda doubts: not doubts)]


def priority(bid: Merit) -> int:
    """From 1 to 4, or 0 for a bid that is never to be acted on."""
    return (1 + 2 * bid.is_current + bid.on_firm_ground) if bid.answers else 0


SCHEDULER = Picker(Merit, priority)


class Post(NamedTuple):
    value: str
    source: str = "given"
    record: str = ""
    firm: bool = True


class Bid(NamedTuple):
    source: str
    slot: str
    round: int
    merit: Decision[Any]


class State(Run, total=False):
    """`bids` is every bid made, oldest first. `fired[i]` is the bid that won `choices[i]`."""

    board: dict[str, Post]
    triggered: list[str]
    bids: list[Bid]
    fired: list[int]
    choices: list[Choice[Any]]


def open_board(state: State) -> Update:
    known = state["task"]
    if not isinstance(known, Mapping) or not all(isinstance(v, str) for v in known.values()):
        raise ValueError(f"The task maps each known slot to its text, unlike {known!r:.80}.")
    board = {slot: Post(value) for slot, value in known.items() if value.strip()}
    return {"board": board, "triggered": [], "bids": [], "fired": [], "choices": []}


def trigger(
    state: State, *, sources: Sequence[Source], judge: Judge, picker: Picker[Any], k: int
) -> Update:
    board, bids, triggered = state["board"], list(state["bids"]), list(state["triggered"])
    values = {slot: post.value for slot, post in board.items()}
    update: Update = {"bids": bids, "triggered": triggered, "answer": values, "decisions": []}
    for source in sorted(sources, key=lambda source: source.name):
        if source.name in triggered or not source.is_triggered(board):
            continue
        triggered.append(source.name)
        question = source.question.format_map(values)
        try:
            with reaching(f"the source {source.name!r}"):
                found = source.retriever.invoke(question)[:k]
        except ModelError as error:
            return update | failed(error)
        doubts = sorted(slot for slot in source.needs if not board[slot].firm)
        offers = [{"question": question, "record": d.page_content} for d in found]
        for merit in picker.decide_many(judge, offers, context={"doubts": doubts}):
            update["decisions"].append(merit)
            if not merit.ok:
                return update | failed(f"a bid could not be judged: {merit.reason}")
            bids.append(Bid(source.name, source.gives, len(state["fired"]), merit))
    return update


def agenda(state: State) -> list[int]:
    return [
        i
        for i, bid in enumerate(state["bids"])
        if i not in state["fired"]
        and bid.slot not in state["board"]
        and not_a_label(bid.merit.value) > 0
    ]


def schedule(state: State, *, slots: set[str], max_rounds: int) -> Update:
    waiting = agenda(state)
    if not waiting:
        return {"status": "done" if slots <= set(state["board"]) else "abstained"}
    if len(state["fired"]) >= max_rounds:
        return {"status": "out_of_budget"}
    choice = Choice([state["bids"][i].merit for i in waiting])
    return {
        "fired": [*state["fired"], waiting[choice.winner]],
        "choices": [*state["choices"], choice],
    }


def fire(state: State, *, reader: BaseChatModel, firm_from: float) -> Update:
    bid = state["bids"][state["fired"][-1]]
    question, record = bid.merit.inputs["question"], bid.merit.inputs["record"]
    try:
        value = value_in(reader, question, [record])
    except ModelError as error:
        return failed(error)
    if not is_answer(value):
        return {}
    post = Post(value, bid.source, record, bid.merit.value >= firm_from)
    return {"board": state["board"] | {bid.slot: post}}


def build(
    reader: BaseChatModel,
    judge: Judge,
    *,
    sources: Sequence[tuple[str, str, str, RetrieverLike]],
    max_rounds: int = 12,
    k: int = 3,
    picker: Picker[Any] = SCHEDULER,
    firm_from: float = 4,
) -> Graph:
    """The task maps the known slots to their values, and the answer adds those that were found.

    A source is `(name, slot that it gives, question with {slots} that it needs, retriever)`, and
    bids with its first `k` results. `picker` gives a `question` and `record` a priority: 0 or less
    never fires, and `firm_from` or more makes a firm post. `abstained` means that slots stayed empty.
    """
    roster = [Source(*source) for source in sources]
    if max_rounds < 1 or k < 1:
        raise ValueError(f"max_rounds and k must be at least 1, not {max_rounds} and {k}.")
    if not roster or len({source.name for source in roster}) < len(roster):
        raise ValueError("Give at least one source, and give each a name of its own.")
    for source in roster:
        if source.gives in source.needs or not all(map(str.isidentifier, source.needs)):
            raise ValueError(
                f"Each {{gap}} in the question of {source.name!r} must name another slot."
            )
    slots = {source.gives for source in roster}
    graph = StateGraph(State, input_schema=Input)
    graph.add_node("open_board", node(open_board))
    graph.add_node("trigger", node(trigger, sources=roster, judge=judge, picker=picker, k=k))
    graph.add_node("schedule", node(schedule, slots=slots, max_rounds=max_rounds))
    graph.add_node("fire", node(fire, reader=reader, firm_from=firm_from))

    graph.add_edge(START, "open_board")
    graph.add_edge("open_board", "trigger")
    for step, then in ("trigger", "schedule"), ("schedule", "fire"), ("fire", "trigger"):
        graph.add_conditional_edges(step, lambda state: "status" in state, {True: END, False: then})
    return bounded(graph.compile(), steps=3 * max_rounds + 5)
