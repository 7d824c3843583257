"""GraphRAG

Exported from notebooks/27_graph_rag.ipynb. Make changes there.
"""

import hashlib
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, pairwise
from threading import Lock
from typing import Annotated, Any, Literal

import networkx as nx
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

from gallery.architectures.common import Graph, Input, Run, Update, bounded, failed, node
from gallery.legacy.guards import reaching
from gallery.legacy.phrasing import CAPITAL, IN_NAME
from gallery.legacy.self_rag import is_answer, read
from gallery.legacy.whole import limit_for, write_whole
from gallery.legacy.writing import write
from gallery.models import ModelError
from gallery.tools.memory import Memory
from gallery.tools.retrieval import FaissRetriever
from pickers import Ask, Decision, Judge, Measured, Picker, SetupError, quote
from pickers.clients import name_of

__all__ = ["build"]

NAME = re.compile(rf"\b{CAPITAL}{IN_NAME}+(?: {CAPITAL}{IN_NAME}+)+")
EXTRACT = "Extract all named entities from the text, separated by commas.\nText: {}"


def plain(text: str) -> str:
    """The words of a text, without case, punctuation or articles."""
    return " ".join(w for w in re.findall(r"\w+", text.casefold()) if w not in ("a", "an", "the"))


def mentions(text: str, name: str) -> bool:
    return bool(plain(name)) and f" {plain(name)} " in f" {plain(text)} "


def entities_in(passage: str, reply: str) -> list[str]:
    """The names in the model's reply that the passage really has, and its capitalised names."""
    named = [*re.split(r"[,;\n]", reply), *NAME.findall(passage)]
    return sorted({plain(name) for name in named if mentions(passage, name)})


def share(entities: Mapping[str, Sequence[str]], most: int = 4) -> dict[str, list[str]]:
    known, missed = {name for names in entities.values() for name in names}, {}
    for passage, names in entities.items():
        words = plain(passage).split()
        runs = {" ".join(words[i : i + n]) for n in (1, 2, 3) for i in range(len(words))}
        missed[passage] = sorted((runs & known).difference(names))
    spread = Counter(name for names in missed.values() for name in names)
    return {p: [*entities[p], *sorted(missed[p], key=spread.__getitem__)[:most]] for p in entities}


KEPT = "graph_rag replies v1"
Progress = Callable[[Sequence[str]], Iterable[str]]


def extract(
    reader: BaseChatModel, passages: Sequence[str], store: Memory, progress: Progress = iter
) -> dict[str, list[str]]:
    """Each passage's entities. The model sees only the passages that `store` has no reply for."""
    model, prompts = name_of(reader), {p: EXTRACT.format(quote(p)) for p in passages}
    keys = {p: hashlib.sha256(f"{model}\n{prompts[p]}".encode()).hexdigest() for p in prompts}
    replies = {entry.text: entry.metadata["reply"] for entry in store.entries(KEPT)}
    new = [passage for passage in prompts if keys[passage] not in replies]
    for passage in progress(new) if new else ():
        reply = replies[keys[passage]] = write(reader, prompts[passage], max_tokens=64)
        if reply:  # a list that was cut short is still of use, but a blank is asked for again
            store.add(KEPT, keys[passage], {"reply": reply})
    return share({passage: entities_in(passage, replies[keys[passage]]) for passage in prompts})


def link(entities: Mapping[str, Sequence[str]]) -> "nx.Graph[str]":
    graph: nx.Graph[str] = nx.Graph()
    for names in entities.values():
        graph.add_nodes_from(names)
        for pair in combinations(names, 2):
            before = graph.get_edge_data(*pair, default={"weight": 0})["weight"]
            graph.add_edge(*pair, weight=before + 1 / (len(names) - 1))
    return graph


def hierarchy(graph: "nx.Graph[str]") -> list[dict[str, int]]:
    """For each level, coarsest first, the number of every entity's community."""
    # Louvain iterates over sets. Those of integers have the same order in every process.
    names = list(graph)
    numbered = nx.relabel_nodes(graph, {name: i for i, name in enumerate(names)})
    return [
        {names[i]: number for number, members in enumerate(level) for i in sorted(members)}
        for level in reversed(list(nx.community.louvain_partitions(numbered, seed=0)))
    ]


@dataclass(frozen=True)
class Report:
    """`text` is what the reader sees of `passages`. It is taken from those in `quoted`."""

    text: str
    quoted: list[str]
    passages: list[str]


def summarise(passages: list[str], rarity: Mapping[str, float], length: int, room: int) -> Report:
    """At most `length` sentences and `room` characters, covering what the passages repeat."""
    repeats = Counter(word for passage in passages for word in set(plain(passage).split()))
    worth = {word: (count - 1) * rarity[word] for word, count in repeats.items()}
    origin = {s[:room]: p for p in passages for s in re.split(r"(?<=[.!?])\s+|\n\n", p) if s}
    left, chosen = {sentence: set(plain(sentence).split()) for sentence in origin}, list[str]()
    while left and len(chosen) < length:
        best = max(left, key=lambda s: math.fsum(worth.get(word, 0) for word in left[s]))
        if len(" ".join([*chosen, best])) > room:
            break
        chosen.append(best)
        worth |= dict.fromkeys(left.pop(best), 0)
    return Report(" ".join(chosen), list(dict.fromkeys(origin[s] for s in chosen)), passages)


def report_on(
    entities: Mapping[str, Sequence[str]], home: Mapping[str, int], length: int, room: int
) -> list[Report]:
    """A report on each community, largest first. Passages with no entity share one more."""
    spread = Counter(word for passage in entities for word in set(plain(passage).split()))
    rarity = {word: math.log(len(entities) / count) for word, count in spread.items()}
    members = defaultdict(list)
    for passage, names in entities.items():
        homes = Counter(home[name] for name in names)
        members[max(homes, key=homes.__getitem__, default=None)].append(passage)
    largest_first = sorted(members.values(), key=len, reverse=True)
    return [summarise(passages, rarity, length, room) for passages in largest_first]


OPEN = (
    "what s is are this these they it all about of in me give main key topic topics theme themes "
    "points summary summarise summarize overview text document documents file files"
)


def is_open(question: str) -> bool:
    return set(plain(question).split()) <= set(OPEN.split())


class Scope(BaseModel):
    is_open: Annotated[bool, Measured(is_open)]
    has_name: Annotated[
        bool, Measured(lambda question, names: any(mentions(question, name) for name in names))
    ]
    asks_for: Annotated[
        Literal["detail", "overview"],
        Ask(
            "Question: {question}\nWhat does this question ask for?",
            labels={"a specific detail": "detail", "an overall theme or trend": "overview"},
        ),
    ]


def scope_of(scope: Scope) -> str:
    whole = scope.is_open or (scope.asks_for == "overview" and not scope.has_name)
    return "global" if whole else "local"


SCOPE = Picker(Scope, scope_of, ask_less=True)


def backing(answer: str, passages: Sequence[str]) -> int:
    return sum(mentions(passage, answer) for passage in passages)


class Point(BaseModel):
    answered: Annotated[bool, Measured(is_answer)]
    is_open: Annotated[bool, Measured(is_open)]
    backing: Annotated[int, Measured(backing)]
    helpful: Annotated[
        bool, Ask("Does the passage {report} provide a valid answer to the question {question}?")
    ]


def importance(point: Point) -> int:
    """Zero drops the point. One that is in the reader's own words counts as one passage."""
    return max(1, point.backing) if point.answered and (point.helpful or point.is_open) else 0


POINT = Picker(Point, importance)


@dataclass(frozen=True)
class Index:
    """`entities` maps each passage to its entities. `names` holds those that are proper names."""

    entities: dict[str, list[str]]
    names: set[str]
    reports: list[Report]
    vectors: FaissRetriever


class State(Run, total=False):
    """`points[i]` was read from `reports[i]`. `findings` is what the reduce step was shown."""

    scope: str
    reports: list[Report]
    points: list[Decision[Any]]
    findings: list[tuple[str, int]]
    sources: list[Document]


def route(state: State, *, index: Callable[[], Index], judge: Judge) -> Update:
    if not state["task"].strip():
        raise ValueError("The question is blank.")
    update: Update = {"answer": None, "sources": [], "findings": [], "scope": "none"}
    try:
        context = {"names": index().names}
    except ModelError as error:
        return update | failed(f"indexing stopped: {error}")
    scope = SCOPE.decide(judge, {"question": state["task"]}, context=context)
    ending = {"scope": scope.value} if scope.ok else failed(f"no scope: {scope.reason}")
    return update | ending | {"decisions": [scope]}


def neighbourhood(index: Index, question: str, k: int, room: int) -> Report:
    """Up to `k` passages around the question's entities, as a report made for this question."""

    def nearest(query: str) -> list[str]:
        with reaching("the embedder"):
            return [d.page_content for d in index.vectors.invoke(query, k=len(index.entities))]

    def about(names: set[str], passages: list[str]) -> list[str]:
        return [passage for passage in passages if names.intersection(index.entities[passage])]

    ranked, asked = nearest(question), f" {plain(question)} "
    anchors = {n for names in index.entities.values() for n in names if f" {n} " in asked}
    named = anchors & index.names
    own = list(dict.fromkeys(ranked[:1] + about(named or anchors, ranked)))[: (k + 1) // 2]
    bridges = {name for passage in own for name in index.entities[passage]} & (index.names - named)
    rest = " ".join(word for word in asked.split() if word not in " ".join(named).split())
    further = about(bridges, nearest(rest)) if bridges and rest else []
    chosen = list(dict.fromkeys(own + further + ranked))[:k]
    while len(chosen) > 1 and len(" ".join(chosen)) > room:
        chosen.pop()
    return Report(" ".join(chosen), chosen, chosen)


def gather(state: State, *, index: Callable[[], Index], k: int, room: int) -> Update:
    if state["scope"] == "global":
        return {"reports": index().reports}
    try:
        return {"reports": [neighbourhood(index(), state["task"], k, room)]}
    except ModelError as error:
        return failed(error)


def map_reports(state: State, *, reader: BaseChatModel, judge: Judge, max_tokens: int) -> Update:
    question, reports = state["task"], state["reports"]
    inputs = [{"question": question, "report": report.text} for report in reports]
    try:
        inputs = [i | {"answer": read(reader, question, [i["report"]], max_tokens)} for i in inputs]
    except ModelError as error:
        return failed(error)
    points = POINT.decide_many(judge, inputs, context=[{"passages": r.passages} for r in reports])
    update: Update = {"points": points, "decisions": points}
    if unjudged := [point for point in points if not point.ok]:
        return update | failed(f"a point could not be judged: {unjudged[0].reason}")
    return update


def pool(points: Iterable[Decision[Any]]) -> list[tuple[str, int]]:
    """Each distinct point that matters, with its total importance. Ties keep their order."""
    wording, totals = dict[str, str](), Counter[str]()
    for point in points:
        if point.value > 0:
            said = point.inputs["answer"]
            totals[wording.setdefault(plain(said), said)] += point.value
    return totals.most_common()


def merge(reader: BaseChatModel, question: str, findings: Sequence[str], max_tokens: int) -> str:
    """One answer from ranked findings. A reply that shares no word with them is not used."""
    main, *minor = findings
    if not minor:
        return main
    prompt = (
        f"Minor findings: {quote(', '.join(minor))}\nMain finding: {quote(main)}\n"
        f"Question: {quote(question)}\nAnswer in a few words."
    )
    reply = write_whole(reader, prompt, max_tokens)
    return reply if any(mentions(" ".join(findings), word) for word in reply.split()) else main


def reduce(
    state: State, *, reader: BaseChatModel, originals: Mapping[str, Document], max_tokens: int
) -> Update:
    findings = pool(state["points"])[:8]  # few enough for a small reader to merge
    if not findings:
        return {"scope": "local"} if state["scope"] == "global" else {"status": "abstained"}
    try:
        answer = merge(reader, state["task"], [said for said, _ in findings], max_tokens)
    except ModelError as error:
        return failed(error)
    used = [said for said, _ in findings if mentions(answer, said)] or [s for s, _ in findings]
    sources: list[str] = []
    for report, point in zip(state["reports"], state["points"], strict=True):
        said = point.inputs["answer"]
        if point.value > 0 and plain(said) in map(plain, used):
            sources += [p for p in report.quoted if mentions(p, said)] or report.quoted
    update = {"answer": answer, "findings": findings, "status": "done"}
    return update | {"sources": [originals[passage] for passage in sources]}


def wire(**steps: Any) -> Graph:
    graph = StateGraph(State, input_schema=Input)
    for name, step in steps.items():
        graph.add_node(name, step)
    graph.add_edge(START, "route")
    for name, onward in pairwise(["route", "gather", "map", "reduce", "gather"]):
        ways: dict[Any, str] = {"go on": onward, "stop": END}
        graph.add_conditional_edges(name, lambda s: "stop" if s.get("status") else "go on", ways)
    return bounded(graph.compile(), steps=8)  # route, then two passes of three steps


def by_text(documents: Iterable[Document], most: int) -> dict[str, Document]:
    originals = {d.page_content: d for d in documents if d.page_content.strip()}
    if not 0 < len(originals) <= most:
        raise SetupError(
            f"GraphRAG makes a model call for each passage, and takes 1 to {most:,}, "
            f"not {len(originals):,}. Choose other documents, or raise max_passages."
        )
    return originals


def embed(passages: Iterable[str], embedder: Embeddings) -> FaissRetriever:
    with reaching("the embedder"):
        return FaissRetriever.over(passages, embedder)


def build(
    reader: BaseChatModel,
    judge: Judge,
    *,
    documents: Iterable[Document],
    embedder: Embeddings,
    vectors: FaissRetriever | None = None,
    store: Memory | None = None,
    level: int = 0,
    k: int = 4,
    sentences: int = 8,
    room: int = 2500,
    max_tokens: int | None = None,
    max_passages: int = 1000,
    progress: Progress = iter,
) -> Graph:
    """GraphRAG over documents already split into passages. The task is a question.

    `vectors` is a ready search over the same documents, and `store` keeps the model's part of the
    index. A report has up to `sentences` sentences, a local search `k` passages, and either `room`
    characters. A `level` past the finest means the finest. `progress` wraps the passages to index.
    `max_tokens` is by default 48 for an embedded reader, and 512 for a hosted one.
    """
    max_tokens = limit_for(reader, max_tokens)
    if min(k, sentences, room, max_tokens) < 1 or level < 0:
        raise ValueError("k, sentences, room and max_tokens must be at least 1, and level 0.")
    originals, kept, lock = by_text(documents, max_passages), store or Memory(), Lock()

    @cache
    def prepare() -> Index:
        entities = extract(reader, list(originals), kept, progress)
        names = {plain(name) for passage in originals for name in NAME.findall(passage)}
        reports = report_on(entities, hierarchy(link(entities))[: level + 1][-1], sentences, room)
        return Index(entities, names, reports, vectors or embed(originals, embedder))

    def index() -> Index:
        with lock:  # questions that arrive together wait for one index
            return prepare()

    return wire(
        route=node(route, index=index, judge=judge),
        gather=node(gather, index=index, k=k, room=room),
        map=node(map_reports, reader=reader, judge=judge, max_tokens=max_tokens),
        reduce=node(reduce, reader=reader, originals=originals, max_tokens=max_tokens),
    )
