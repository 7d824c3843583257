"""Graph memory

Exported from notebooks/12_graph_memory.ipynb. Make changes there.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations
from typing import Annotated, Any, NamedTuple, TypeAlias, TypedDict

import networkx as nx
from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

from gallery.architectures.common import Graph, Run, Update, bounded, failed, node
from gallery.legacy.guards import not_a_label, reaching
from gallery.legacy.phrasing import CAPITAL, IN_NAME, WORD, as_written, name_words
from gallery.legacy.self_rag import is_answer, read
from gallery.models import ModelError
from gallery.tools.memory import Memory
from gallery.tools.retrieval import FaissRetriever
from pickers import Ask, Decision, Judge, Measured, Picker, Undecided, choose, normalise

__all__ = ["build"]


@dataclass(frozen=True)
class Relation:
    """`says` states it of `{s}` and `{o}`. `phrase` names the object, given `{s}`."""

    subject: str
    object: str
    gist: str
    says: str
    phrase: str


Relations = Mapping[str, Relation]

PART = rf"{CAPITAL}(?:\.|{IN_NAME}+)"  # an initial, or a capitalised word
NAME = re.compile(rf"(?!(?:The|An?|It) )\b{PART}(?: {PART})*")
Log = list[Decision[Any]]


class Claim(BaseModel):
    stated: Annotated[
        bool, Ask("Premise: {note}\nHypothesis: {claim}\nDoes the premise entail the hypothesis?")
    ]


CLAIM = Picker(Claim, lambda claim: int(claim.stated))


def extract(
    note: str, reader: BaseChatModel, judge: Judge, relations: Relations, log: Log
) -> tuple[str, str, str] | None:
    """The triple that one sentence states, if any. Raises `Undecided` if the judge cannot say."""
    names = list(dict.fromkeys(NAME.findall(note)))[:4]
    if not names:
        return None
    gists = dict(enumerate([*(r.gist for r in relations.values()), "something else"], 1))
    log.append(choose(judge, "What does the sentence say?", gists, {"sentence": note}))
    if (name := [*relations, None][log[-1].value - 1]) is None:
        return None
    relation, pairs = relations[name], [(s, o) for s, o in permutations(names, 2)]
    if not pairs:
        found = read(reader, f"What is {relation.phrase.format(s=names[0])}?", [note], short=16)
        if not is_answer(found) or not (value := as_written(found, note.replace(names[0], ""))):
            return None
        pairs = [(names[0], value)]
    claims = [{"note": note, "claim": relation.says.format(s=s, o=o)} for s, o in pairs]
    choice = CLAIM.pick(judge, claims)
    log += choice.decisions
    if not sum(decision.value for decision in choice.decisions):
        return None
    return pairs[choice.winner][0], name, pairs[choice.winner][1]


def abbreviates(a: str, b: str) -> bool:
    """Whether two names have the same words, allowing initials for all but the last."""
    ours, theirs = name_words(a), name_words(b)
    alike = (x == y or x == y[0] or x[0] == y for x, y in zip(ours, theirs, strict=True))
    return len(ours) == len(theirs) and ours[-1:] == theirs[-1:] and all(alike)


def share_a_word(a: str, b: str) -> bool:
    return bool({word for word in normalise(a).split() if word[1:]} & set(normalise(b).split()))


class Likeness(BaseModel):
    abbreviates: Annotated[bool, Measured(abbreviates)]
    share_a_word: Annotated[bool, Measured(share_a_word)]
    same_meaning: Annotated[
        bool,
        Ask(
            "Premise: I visited {a}.\nHypothesis: I visited {b}.\nDoes the premise entail the hypothesis?"
        ),
    ]


def is_alias(likeness: Likeness) -> bool:
    return likeness.abbreviates or (likeness.share_a_word and likeness.same_meaning)


ALIAS = Picker(Likeness, is_alias, ask_less=True)

NAMES, NOTES = "graph_memory v1 names of ", "graph_memory v1 notes"


def resolve(
    name: str, kind: str, memory: Memory, judge: Judge, picker: Picker[Any], log: Log
) -> str:
    """The entity that a name means. An entity is known by the first name it was heard under."""
    known = {entry.text: entry.metadata["entity"] for entry in memory.entries(NAMES + kind)}
    if name in known:
        return str(known[name])
    with reaching("the embedder"):
        nearest = memory.search(NAMES + kind, name, k=4)
    near = list(dict.fromkeys(entry.metadata["entity"] for entry in nearest))
    fullest = [max((n for n in known if known[n] == entity), key=len) for entity in near]
    verdicts = picker.decide_many(judge, [{"a": other, "b": name} for other in fullest])
    log += verdicts
    same = [entity for entity, v in zip(near, verdicts, strict=True) if not_a_label(v.value)]
    entity, rivals = (same[0], []) if len(same) == 1 else (name, same)
    memory.add(NAMES + kind, name, {"entity": entity, "rivals": rivals})
    return str(entity)


class Edge(NamedTuple):
    subject: str
    relation: str
    object: str
    source: str


class Given(TypedDict, total=False):
    """`notes` are remembered before `task` is answered. Either may be left out."""

    task: str
    notes: Sequence[str]


class State(Run, total=False):
    """`path` holds the edges behind the answer."""

    notes: Sequence[str]
    plan: tuple[str, ...]
    path: list[Edge]


def remember(
    state: State,
    *,
    reader: BaseChatModel,
    judge: Judge,
    memory: Memory,
    relations: Relations,
    picker: Picker[Any],
) -> Update:
    notes, log = state.get("notes", []), Log()
    if isinstance(notes, str):
        raise ValueError('notes is a list of texts, not one. Write "notes": [text].')
    sentences = [s for note in notes for s in re.split(r"(?<=\w\w[.!?])\s+", note.strip()) if s]
    subjects = {relation.subject for relation in relations.values()}
    seen = {entry.text for entry in memory.entries(NOTES)}
    update: Update = {"answer": None, "plan": (), "path": [], "decisions": log}
    try:
        for sentence in dict.fromkeys(s for s in sentences if s not in seen):
            triple = extract(sentence, reader, judge, relations, log)
            with memory.transaction():
                if triple:
                    s, name, o = triple
                    relation = relations[name]
                    s = resolve(s, relation.subject, memory, judge, picker, log)
                    if relation.object in subjects:
                        o = resolve(o, relation.object, memory, judge, picker, log)
                    triple = s, name, o
                memory.add(NOTES, sentence, {"triple": triple})
    except (ModelError, Undecided) as error:
        return update | failed(f"a note could not be remembered: {error}")
    return update if state.get("task") else update | {"status": "done"}


Network: TypeAlias = "nx.MultiDiGraph[str]"


def load(memory: Memory) -> Network:
    """One edge for each distinct triple, with the first note that stated it."""
    graph: Network = nx.MultiDiGraph()
    for entry in memory.entries(NOTES):
        if triple := entry.metadata["triple"]:
            s, relation, o = triple
            if not graph.has_edge(s, o, relation):
                graph.add_edge(s, o, relation, edge=Edge(s, relation, o, entry.text))
    return graph


def walk(graph: Network, start: str, plan: Sequence[str]) -> list[list[Edge]]:
    """Every path from `start` whose relations are those of the plan, in order."""
    if not plan:
        return [[]]
    leaving = graph.out_edges(start, data=True) if start in graph else ()
    edges = [data["edge"] for _, _, data in leaving if data["edge"].relation == plan[0]]
    return [[edge, *rest] for edge in edges for rest in walk(graph, edge.object, plan[1:])]


def plans(
    relations: Relations, kind: str, depth: int, about: str = "X"
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each plan of up to `depth` steps from a thing of this kind, after the question it answers."""
    for name, relation in relations.items():
        if depth and relation.subject == kind:
            phrase = relation.phrase.format(s=about)
            yield f"What is {phrase}?", (name,)
            for wording, rest in plans(relations, relation.object, depth - 1, phrase):
                yield wording, (name, *rest)


def find_start(question: str, memory: Memory, kinds: Sequence[str]) -> tuple[str, str, str] | None:
    """The entity that a question names, its kind, and the question with X in place of the name."""
    words, found = list(WORD.finditer(question)), []
    for kind in kinds:
        for entry in memory.entries(NAMES + kind):
            for first, last in zip(words, words[len(name_words(entry.text)) - 1 :], strict=False):
                if abbreviates(said := question[first.start() : last.end()], entry.text):
                    fit = (len(said), normalise(said) == normalise(entry.text))
                    found.append((fit, entry.metadata["entity"], kind, question.replace(said, "X")))
    best = [match for match in found if match[0] == max(fit for fit, *_ in found)]
    return best[0][1:] if len({entity for _, entity, *_ in best}) == 1 else None


Planner = Callable[[str, str], tuple[str, ...]]


def answer(state: State, *, memory: Memory, kinds: Sequence[str], planner: Planner) -> Update:
    if not (start := find_start(state["task"], memory, kinds)):
        return {"status": "abstained"}
    entity, kind, question = start
    try:
        with reaching("the embedder"):
            plan = planner(kind, question)
    except ModelError as error:
        return failed(error)
    paths = walk(load(memory), entity, plan) if plan else []
    if not paths:
        return {"plan": plan, "status": "abstained"}
    names = [entry for k in kinds for entry in memory.entries(NAMES + k)]
    fullest = {e.metadata["entity"]: e.text for e in sorted(names, key=lambda e: len(e.text))}
    ends = dict.fromkeys(fullest.get(path[-1].object, path[-1].object) for path in paths)
    edges = list(dict.fromkeys(edge for path in paths for edge in path))
    return {"plan": plan, "path": edges, "answer": ", ".join(ends), "status": "done"}


def build(
    reader: BaseChatModel,
    judge: Judge,
    *,
    memory: Memory,
    relations: Relations,
    picker: Picker[Any] = ALIAS,
    depth: int = 3,
    min_similarity: float = 0.6,
) -> Graph:
    """Remembers the `notes` of each run in `memory`, and answers its `task` by a path.

    `picker` says whether the names `a` and `b` are aliases. A question is refused unless it is within
    `min_similarity` of a plan of up to `depth` steps; the right value depends on the embedder.
    A name is known by its capitals, so a script that has none yields no facts.
    """
    if not relations or not 1 <= depth <= 4:
        raise ValueError(f"Give at least one relation, and a depth from 1 to 4, not {depth}.")
    if (embedder := memory.embedder) is None:
        raise ValueError("The memory needs an embedder: Memory(path, embedder).")
    kinds = sorted({relation.subject for relation in relations.values()})
    menus = {kind: dict(plans(relations, kind, depth)) for kind in kinds}
    search = cache(lambda kind: FaissRetriever.over(menus[kind], embedder, k=1))

    def planner(kind: str, question: str) -> tuple[str, ...]:
        (best,) = search(kind).invoke(question)
        close = best.metadata["similarity"] >= min_similarity
        return menus[kind][best.page_content] if close else ()

    given = {"reader": reader, "judge": judge, "relations": relations, "picker": picker}
    graph = StateGraph(State, input_schema=Given)
    graph.add_node("remember", node(remember, memory=memory, **given))
    graph.add_node("walk", node(answer, memory=memory, kinds=kinds, planner=planner))
    graph.add_edge(START, "remember")
    graph.add_conditional_edges(
        "remember", lambda state: bool(state.get("status")), {True: END, False: "walk"}
    )
    graph.add_edge("walk", END)
    return bounded(graph.compile(), steps=3)
