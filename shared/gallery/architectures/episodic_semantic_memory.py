"""Episodic and semantic memory

Exported from notebooks/08_episodic_semantic_memory.ipynb. Make changes there.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, Literal, NamedTuple

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

from gallery.architectures.common import Graph, Input, Run, Update, bounded, failed, node
from gallery.legacy.guards import one_of, reaching
from gallery.legacy.phrasing import as_statement, asks, sentences_in
from gallery.legacy.self_rag import is_answer, read
from gallery.models import ModelError
from gallery.tools.memory import Entry, Memory
from pickers import Ask, Decision, Judge, Measured, Picker, normalise

__all__ = ["build"]


class Turn(NamedTuple):
    """One message. `when` is any text that dates it."""

    text: str
    role: str = "user"
    when: str = ""

    def __str__(self) -> str:
        speaker = "" if self.role == "user" else f"The {self.role} said: "
        return f"{self.when}: " * bool(self.when) + speaker + self.text


ROLES = {"user": "user", "human": "user", "ai": "assistant"}  # LangChain has names of its own


def as_turn(task: object) -> Turn:
    """A turn from plain text, or from a mapping of `text`, `role` and `when`."""
    given = task._asdict() if isinstance(task, Turn) else task
    fields: Mapping[str, Any] = given if isinstance(given, Mapping) else {"text": given}
    if set(fields) - set(Turn._fields) or not all(isinstance(v, str) for v in fields.values()):
        raise ValueError(f"A turn is text, or strings named text, role and when: {task!r:.80}")
    if not fields.get("text", "").strip():
        raise ValueError("The turn has no text.")
    turn = Turn(**fields)
    return turn._replace(role=ROLES.get(turn.role.casefold(), turn.role))


class Topic(NamedTuple):
    question: str
    sentence: str


PROFILE = {
    "home": Topic("Which street do I live on now?", "I live on {}."),
    "employer": Topic("Which firm do I work for now?", "I work for {}."),
    "pet": Topic("What pet do I have now?", "I have a pet {}."),
}


def compared(claim: str, held: str) -> str:
    return "nothing" if not held else "same" if normalise(claim) == normalise(held) else "other"


class Claim(BaseModel):
    """A fact that a message may state about its speaker."""

    is_stated: Annotated[
        bool,
        Ask("Premise: {message}\nHypothesis: {claim}\nDoes the premise entail the hypothesis?"),
    ]
    is_ongoing: Annotated[
        bool,
        Ask(
            "Message: {message}\nWhat is the speaker talking about?",
            labels={"their life now": True, "their life many years ago": False},
        ),
    ]
    is_recent: Annotated[
        bool,
        Ask(
            "Message: {message}\nWhen did this happen?",
            labels={"recently": True, "many years ago": False},
        ),
    ]
    store_holds: Annotated[Literal["nothing", "same", "other"], Measured(compared)]


def revision(claim: Claim) -> str:
    if not claim.is_stated or not (claim.is_ongoing or claim.is_recent):
        return "ignore"
    return {"nothing": "new", "same": "repeat", "other": "update"}[claim.store_holds]


REVISER = Picker(Claim, revision)


class Tense(BaseModel):
    is_about_now: Annotated[
        bool,
        Ask(
            "Question: {question}\nWhich tense is this question in?",
            labels={"present tense": True, "past tense": False},
        ),
    ]


def first_store(tense: Tense) -> str:
    return "fact" if tense.is_about_now else "episode"


ROUTER = Picker(Tense, first_store)


class State(Run, total=False):
    """`revisions` has this turn's decision for each topic that it touched."""

    turn: Turn
    question: str
    revisions: dict[str, Decision[Any]]
    recalled: dict[str, list[Entry]]
    sources: list[Entry]


def split(text: str) -> tuple[str, str]:
    """The sentences that tell, and those that ask."""
    sentences = [as_statement(sentence) for sentence in sentences_in(text)]
    return " ".join(s for s in sentences if not asks(s)), " ".join(filter(asks, sentences))


def facts(memory: Memory) -> dict[str, Entry]:
    """The current fact on each topic."""
    return {entry.metadata["topic"]: entry for entry in memory.entries("fact")}


def distil(
    state: State,
    *,
    reader: BaseChatModel,
    judge: Judge,
    memory: Memory,
    topics: Mapping[str, Topic],
    picker: Picker[Any],
) -> Update:
    turn = as_turn(state["task"])
    told, asked = split(turn.text) if turn.role == "user" else ("", "")
    revisions: dict[str, Decision[Any]] = {}
    update: Update = {"turn": turn, "question": asked, "revisions": revisions}
    update |= {"answer": None, "status": "done", "sources": []}
    held = {name: entry.text for name, entry in facts(memory).items()}
    for name, topic in topics.items() if told else ():
        try:
            value = read(reader, topic.question, [told], short=24).rstrip(".")
        except ModelError as error:
            update |= failed(error)
            break
        if is_answer(value):
            claim = topic.sentence.replace("{}", value)
            inputs = {"message": told, "claim": claim, "held": held.get(name, "")}
            revisions[name] = picker.decide(judge, inputs)
            if revisions[name].ok:
                one_of(revisions[name].value, ("new", "repeat", "update", "ignore"))
            else:
                update |= failed(f"a claim could not be judged: {revisions[name].reason}")
    return update | {"decisions": list(revisions.values())}


def store(state: State, *, memory: Memory) -> Update:
    turn = state["turn"]
    with memory.transaction():
        # A bare question is kept apart, or the nearest episode to it would be its own last asking.
        kind = "question" if state["question"] and not split(turn.text)[0] else "episode"
        episode = memory.add(kind, turn.text, {"role": turn.role, "when": turn.when})
        for name, decision in state["revisions"].items():
            if not decision.ok or decision.value == "ignore":
                continue
            claim, old = decision.inputs["claim"], facts(memory).get(name)
            about = {"topic": name, "since": turn.when, "episodes": [episode.id]}
            if old is None:
                memory.add("fact", claim, about)
            elif decision.value == "repeat":
                seen = [*old.metadata["episodes"], episode.id]
                memory.replace(old.id, metadata=old.metadata | {"episodes": seen})
            else:
                memory.supersede(old.id, claim, about)
    return {}


def count_tokens(text: str) -> int:
    return -(-len(text.encode()) // 3)


def fit(texts: Iterable[str], budget: int, count: Callable[[str], int] = count_tokens) -> list[str]:
    """The texts, taken in order, that fit the budget together. One that is too long is skipped."""
    kept: list[str] = []
    for text in texts:
        if count(" ".join([*kept, text])) <= budget:
            kept.append(text)
    return kept


def shown(entry: Entry) -> str:
    return entry.text if entry.kind == "fact" else str(Turn(entry.text, **entry.metadata))


def search(memory: Memory, kind: str, query: str, k: int) -> list[Entry]:
    """`memory.search`, with an outage of the embedder raised as a `ModelError`."""
    with reaching("the search"):
        return memory.search(kind, query, k)


def recall(state: State, *, memory: Memory, k: int) -> Update:
    try:
        found = {kind: search(memory, kind, state["question"], k) for kind in ("fact", "episode")}
    except ModelError as error:
        return failed(error)
    return {"recalled": found}


def answer(
    state: State, *, reader: BaseChatModel, judge: Judge, budget: int, count: Callable[[str], int]
) -> Update:
    route = ROUTER.decide(judge, {"question": state["question"]})
    update: Update = {"decisions": [route], "status": "abstained"}
    if not route.ok:
        return update | failed(f"the question could not be judged: {route.reason}")
    for kind in sorted(state["recalled"], key=lambda kind: kind != route.value):
        found = state["recalled"][kind]
        fitting = fit(map(shown, found), budget, count)
        sources = sorted((e for e in found if shown(e) in fitting), key=lambda e: e.id)
        if not sources:
            update["status"] = "out_of_budget" if found else update["status"]
            continue
        try:
            reply = read(reader, state["question"], list(dict.fromkeys(map(shown, sources))))
        except ModelError as error:
            return update | failed(error)
        if is_answer(reply):
            return update | {"answer": reply, "status": "done", "sources": sources}
    return update


def build(
    reader: BaseChatModel,
    judge: Judge,
    *,
    memory: Memory,
    topics: Mapping[str, Topic] = PROFILE,
    k: int = 3,
    budget: int = 100,
    count: Callable[[str], int] = count_tokens,
    picker: Picker[Any] = REVISER,
) -> Graph:
    """One user's memory. The task is a turn: text, or a mapping of `text`, `role` and `when`.

    Give the turns in the order they were said. One that asks nothing ends `done` with no answer.
    The reader sees at most `k` memories at a time, within `budget` tokens as `count` measures them.
    `picker` gives "new", "repeat", "update" or "ignore".

    Only the role "user" (or "human") asks, and only with a question mark. No fact is taken from a
    question, except an English request such as "Can you remember that ...?".
    """
    if k < 1 or budget < 1:
        raise ValueError(f"k and budget must be at least 1, not {k} and {budget}.")
    topics = {name: Topic(*topic) for name, topic in topics.items()}
    if blank := [name for name, topic in topics.items() if "{}" not in topic.sentence]:
        raise ValueError(f"The sentence of the topic {blank[0]!r} needs a {{}} for the value.")
    models = {"reader": reader, "judge": judge}
    graph = StateGraph(State, input_schema=Input)
    graph.add_node("distil", node(distil, **models, memory=memory, topics=topics, picker=picker))
    graph.add_node("store", node(store, memory=memory))
    graph.add_node("recall", node(recall, memory=memory, k=k))
    graph.add_node("answer", node(answer, **models, budget=budget, count=count))

    def next_if_asked(step: str) -> Callable[[State], str]:
        return lambda state: step if state["question"] and state["status"] != "failed" else END

    graph.add_edge(START, "distil")
    graph.add_edge("distil", "store")
    graph.add_conditional_edges("store", next_if_asked("recall"), ["recall", END])
    graph.add_conditional_edges("recall", next_if_asked("answer"), ["answer", END])
    graph.add_edge("answer", END)
    return bounded(graph.compile(), steps=len(graph.nodes) + 1)
