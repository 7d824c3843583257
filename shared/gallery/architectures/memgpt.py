"""MemGPT

Exported from notebooks/31_memgpt.ipynb. Make changes there.
"""

import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

from gallery.architectures.common import Graph, Input, Run, Update, bounded, failed, node
from gallery.architectures.episodic_semantic_memory import as_turn, count_tokens, fit, search, split
from gallery.legacy.guards import one_of
from gallery.legacy.self_rag import is_answer, read
from gallery.legacy.writing import write
from gallery.models import ModelError
from gallery.tools.memory import Memory
from pickers import Ask, Judge, Measured, Picker, all_pass, quote

__all__ = ["build"]


@dataclass
class Context:
    pinned: list[str] = field(default_factory=list)
    summary: str = ""
    queue: list[str] = field(default_factory=list)
    reviewed: int = 0

    @classmethod
    def load(cls, memory: Memory) -> "Context":
        return next((cls(**entry.metadata) for entry in memory.entries("context")), cls())

    def save(self, memory: Memory) -> None:
        if saved := memory.entries("context"):
            memory.replace(saved[0].id, metadata=asdict(self))
        else:
            memory.add("context", "The part of memory that is in the prompt.", asdict(self))


class Room:
    """The tokens that a prompt can spend on text from the conversation, and their division."""

    def __init__(self, total: int, count: Callable[[str], int]) -> None:
        self.total, self.count = total, count
        self.summary, self.pinned = total // 8, total // 5
        self.queue = total - self.summary - 2 * self.pinned

    def size(self, lines: list[str]) -> int:
        return self.count(" ".join(lines))

    def newest(self, lines: list[str], budget: int) -> list[str]:
        return fit(reversed(lines), budget, self.count)[::-1]

    def clip(self, text: str, budget: int) -> str:
        words = text.split()
        while words and self.size(words) > budget:
            words.pop()
        return " ".join(words)


WARNING = "Memory is nearly full."
WARN_AT, FLUSH_TO = 0.7, 0.5


class Situation(BaseModel):
    under_pressure: Annotated[bool, Measured(lambda warning: bool(warning))]
    has_draft: Annotated[bool, Measured(lambda draft: is_answer(draft))]
    worth_keeping: Annotated[
        bool,
        Ask(
            "Notice: {warning}\nMessage: {message}\nWhat is this message about?",
            labels={
                "a person's name, home, job, birthplace or pet": True,
                "the weather, a mood or a passing remark": False,
            },
        ),
    ]
    is_supported: Annotated[
        bool,
        Ask(
            "Premise: {evidence}\nHypothesis: The answer to {question} is {draft}.\n"
            "Does the premise entail the hypothesis?"
        ),
    ]


def action(now: Situation) -> str:
    """`answer` means that memory needs nothing more: get on with the conversation."""
    if now.under_pressure:
        return "write_to_archival" if now.worth_keeping else "answer"
    return "answer" if now.has_draft and now.is_supported else "search_archival"


ACTIONS = ("answer", "search_archival", "write_to_archival")
ACTOR = Picker(Situation, action, ask_less=True)
BLANK = dict.fromkeys(["warning", "message", "evidence", "question", "draft"], "")


class Note(BaseModel):
    says_i: Annotated[bool, Measured(lambda message: bool(re.search(r"\b(I|[Mm]y)\b", message)))]
    is_about_user: Annotated[
        bool,
        Ask(
            "Message: {message}\nWhich word describes this message?",
            labels={"autobiography": True, "gossip": False},
        ),
    ]


PINNER = Picker(Note, all_pass, ask_less=True)


class State(Run, total=False):
    """`found` is the search results in the context. `events` is what memory did, in order."""

    question: str
    action: str
    draft: str
    found: list[str]
    events: list[tuple[str, str]]


def logged(state: State, event: str, *texts: str) -> Update:
    return {"events": [*state["events"], *((event, text) for text in texts)]}


def receive(state: State, *, memory: Memory, room: Room) -> Update:
    turn = as_turn(state["task"])
    told, asked = split(turn.text) if turn.role == "user" else (turn.text, "")
    message = str(turn._replace(text=told)) if told else ""
    update: Update = {"question": asked, "found": [], "events": []}
    update |= {"answer": None, "status": "done"}
    if room.count(message) > room.queue or room.count(asked) > room.total - room.queue:
        return update | {"status": "out_of_budget", "error": "the turn is too long for the budget"}
    if message:
        with memory.transaction():
            memory.add("message", message)
            context = Context.load(memory)
            context.queue.append(message)
            context.save(memory)
    return update


def review(
    state: State, *, judge: Judge, picker: Picker[Any], memory: Memory, room: Room
) -> Update:
    context = Context.load(memory)
    pending = context.queue[context.reviewed :]
    if not pending or room.size(context.queue) <= WARN_AT * room.queue:
        return {"action": "answer"}
    update: Update = {"action": "answer", "decisions": []}
    update |= {} if state["events"] else logged(state, "warning", WARNING)
    for message in pending:
        inputs = {"warning": WARNING, "message": room.clip(message, room.total)}
        decision = picker.decide(judge, BLANK | inputs)
        update["decisions"].append(decision)
        if not decision.ok:
            update |= failed(f"a message could not be judged: {decision.reason}")
        if not decision.ok or one_of(decision.value, ACTIONS) == "write_to_archival":
            update["action"] = "write_to_archival"
            break
        context.reviewed += 1
    context.save(memory)
    return update


def write_to_archival(state: State, *, judge: Judge, memory: Memory, room: Room) -> Update:
    context = Context.load(memory)
    message = context.queue[context.reviewed]
    pin = PINNER.decide(judge, {"message": room.clip(message, room.total)})
    if not pin.ok:
        return failed(f"a note could not be judged: {pin.reason}") | {"decisions": [pin]}
    if pin.value and message not in context.pinned:
        context.pinned = room.newest([*context.pinned, message], room.pinned)
    context.reviewed += 1
    with memory.transaction():
        if all(note.text != message for note in memory.entries("note")):
            memory.add("note", message)
        context.save(memory)
    event = "pin" if message in context.pinned else "write"
    return logged(state, event, message) | {"decisions": [pin]}


def flush(state: State, *, reader: BaseChatModel, memory: Memory, room: Room) -> Update:
    context, evicted = Context.load(memory), []
    if room.size(context.queue) <= room.queue:
        return {}
    while room.size(context.queue) > FLUSH_TO * room.queue:
        evicted.append(context.queue.pop(0))
    text = quote(room.clip(" ".join([context.summary, *evicted]), room.total))
    try:
        summary = write(reader, f"Summarize in one sentence: {text}", max_tokens=room.summary)
    except ModelError as error:
        return failed(error)
    context.summary = room.clip(summary or context.summary, room.summary)  # a blank erases nothing
    context.reviewed = len(context.queue)
    context.save(memory)
    return logged(state, "evict", *evicted)


DRAFT_TOKENS = 20  # `reserved` allows for this much of a draft


def consider(
    state: State,
    *,
    reader: BaseChatModel,
    judge: Judge,
    picker: Picker[Any],
    memory: Memory,
    room: Room,
) -> Update:
    context, question, found = Context.load(memory), state["question"], state["found"]
    pinned = room.newest(context.pinned, room.pinned)
    rest = [x for x in found or [context.summary, *context.queue] if x and x not in pinned]
    lines = pinned + room.newest(rest, room.total - room.size([*pinned, question]) - 1)
    try:
        short = max(DRAFT_TOKENS, room.total // 8)
        draft = read(reader, question, lines, short=short) if lines else ""
    except ModelError as error:
        return failed(error)
    draft = " ".join(draft.split())
    cited = [line for line in lines if (line in found if found else draft.rstrip(".") in line)]
    evidence = cited or lines
    if room.count(draft) > DRAFT_TOKENS:
        evidence = room.newest(evidence, room.total + DRAFT_TOKENS - room.size([question, draft]))
        if not evidence and is_answer(draft):
            return {"status": "out_of_budget", "error": "the answer is too long for the budget"}
    inputs = {"evidence": evidence, "question": question, "draft": draft}
    decision = picker.decide(judge, BLANK | inputs)
    if not decision.ok:
        return failed(f"a draft could not be judged: {decision.reason}") | {"decisions": [decision]}
    action = one_of(decision.value, ACTIONS[:2], strict=True)
    return {"action": action, "draft": draft, "decisions": [decision]}


def answer(state: State) -> Update:
    return {"answer": state["draft"]}


def search_archival(state: State, *, memory: Memory, max_searches: int) -> Update:
    lead = state["found"] if len(state["found"]) == 1 else []
    query = " ".join([*lead, state["question"]])
    for kind, event in ("note", "archival"), ("message", "recall"):
        if sum(name.startswith(event) for name, _ in state["events"]) >= max_searches:
            continue
        tried = lead or [text for name, text in state["events"] if name == f"{event} lead"]
        try:
            texts = [entry.text for entry in search(memory, kind, query, 4 * max_searches)]
        except ModelError as error:
            return failed(error)
        if new := next((text for text in texts if text not in tried), None):
            step = f"{event} follow-up" if lead else f"{event} lead"
            return {"found": [*lead, new]} | logged(state, step, new)
    return {"status": "abstained"}


def then(graph: StateGraph[Any], step: str, choose: Callable[[State], str], *targets: str) -> None:
    graph.add_conditional_edges(
        step, lambda state: choose(state) if state["status"] == "done" else END, [*targets, END]
    )


def build(
    reader: BaseChatModel,
    judge: Judge,
    *,
    memory: Memory,
    budget: int = 2000,
    reserved: int = 200,
    max_searches: int = 6,
    picker: Picker[Any] = ACTOR,
    count: Callable[[str], int] = count_tokens,
) -> Graph:
    """One conversation. The task is a turn: text, or a mapping of `text`, `role` and `when`.

    Give one turn at a time. One that asks nothing ends `done` with no answer. No prompt exceeds
    `budget` tokens by `count`, if `reserved` covers the fixed wording, as the default does for any
    chat model. A question gets up to `max_searches` in the archival store, and as many in recall.

    Only the role "user" (or "human") asks, and only with a question mark. A question is not kept,
    except an English request such as "Can you remember that ...?". An embedded reader's answer stops
    at an eighth of `budget - reserved` tokens, or at 20 if that is more.
    """
    if budget - reserved < 40 or reserved < 0 or max_searches < 1:
        raise ValueError("budget must exceed reserved by 40 or more, and max_searches be positive.")
    given: dict[str, Any] = {"memory": memory, "room": Room(budget - reserved, count)}
    graph = StateGraph(State, input_schema=Input)
    graph.add_node("receive", node(receive, **given))
    graph.add_node("review", node(review, judge=judge, picker=picker, **given))
    graph.add_node("write_to_archival", node(write_to_archival, judge=judge, **given))
    graph.add_node("flush", node(flush, reader=reader, **given))
    graph.add_node("consider", node(consider, reader=reader, judge=judge, picker=picker, **given))
    searching = node(search_archival, memory=memory, max_searches=max_searches)
    graph.add_node("search_archival", searching)
    graph.add_node("answer", node(answer))
    saving = {"write_to_archival": "write_to_archival", "answer": "flush"}
    graph.add_edge(START, "receive")
    then(graph, "receive", lambda _: "review", "review")
    then(graph, "review", lambda state: saving[state["action"]], *saving.values())
    then(graph, "write_to_archival", lambda _: "review", "review")
    then(graph, "flush", lambda state: "consider" if state["question"] else END, "consider")
    then(graph, "consider", lambda state: state["action"], "search_archival", "answer")
    then(graph, "search_archival", lambda _: "consider", "consider")
    graph.add_edge("answer", END)
    # Each lap uses up a search or an unreviewed message, and an outage can leave any number of those.
    return bounded(graph.compile(), steps=10**9)
