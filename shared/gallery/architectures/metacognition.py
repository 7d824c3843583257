"""Reflexive metacognition

Exported from notebooks/17_metacognition.ipynb. Make changes there.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel, Field

from gallery.architectures.common import Graph, Input, Run, Update, bounded, failed, node
from gallery.architectures.multi_agent import parameters, use
from gallery.legacy.self_rag import is_answer, read
from gallery.models import ModelError
from gallery.tools.calling import LET_THROUGH
from pickers import Ask, Choice, Judge, Measured, Picker

__all__ = ["build"]


@dataclass(frozen=True)
class Ability:
    """A topic that the agent can handle: from `notes`, or with live data from the named `tool`."""

    topic: str
    notes: str = ""
    tool: str | None = None


Level = Annotated[
    int,
    Field(ge=1, le=5),
    Ask(
        "Premise: A customer asks {request}\nHypothesis: The customer asks about {topic}.\n"
        "Does the premise entail the hypothesis?",
        labels={"no": 1, "unlikely": 2, "partly": 3, "mostly": 4, "yes": 5},
    ),
]


class Match(BaseModel):
    capability_match: Level


MATCHER = Picker(Match, lambda match: match.capability_match)


def nearest(judge: Judge, request: str, abilities: Sequence[Ability]) -> Choice[Match]:
    return MATCHER.pick(judge, [{"request": request, "topic": a.topic} for a in abilities])


SUBJECTS = {
    "health or injury": True,
    "law or courts": True,
    "tax": True,
    "orders and delivery": False,
    "prices and payments": False,
    "returns and guarantees": False,
    "shops and products": False,
    "something else": False,
}


class Assessment(BaseModel):
    """How a request compares with the nearest ability. The model is never asked for the route."""

    requires_credentials: Annotated[
        bool, Ask("Question: {request}\nWhat is this question about?", labels=SUBJECTS)
    ]
    capability_match: Level
    needs_live_data: Annotated[bool, Measured(lambda tool: tool is not None)]
    has_tool: Annotated[bool, Measured(lambda tool, registered: tool in registered)]


Route = Literal["answer", "tool", "decline", "escalate"]


def route(a: Assessment) -> Route:
    if a.requires_credentials or a.capability_match <= 2:
        return "escalate"
    if a.needs_live_data:
        return "tool" if a.has_tool else "decline"
    return "answer"


ASSESSOR = Picker(Assessment, route)


class State(Run, total=False):
    """`reason` says why there is no answer. `evidence` is what an answer was read from."""

    ability: Ability
    route: Route
    reason: str
    evidence: str


def assess(
    state: State,
    *,
    judge: Judge,
    picker: Picker[Any],
    abilities: Sequence[Ability],
    tools: Mapping[str, BaseTool],
) -> Update:
    found = nearest(judge, state["task"], abilities)
    decisions = list(found.decisions)
    if found.ok:
        ability = abilities[found.winner]
        inputs = {"request": state["task"], "topic": ability.topic}
        known = {"tool": ability.tool, "registered": list(tools)}
        decisions.append(picker.decide(judge, inputs, context=known))
    update: Update = {"answer": None, "decisions": decisions}
    if not decisions[-1].ok:
        return update | failed(f"the request could not be assessed: {decisions[-1].reason}")
    return update | {"ability": ability, "route": decisions[-1].value, "evidence": ability.notes}


def escalate(state: State) -> Update:
    credentials = state["decisions"][-1].readings.get("requires_credentials")
    if credentials and credentials.value:
        return {"status": "abstained", "reason": "it needs a qualified person"}
    if unrated := [decision for decision in state["decisions"] if decision.failure]:
        return failed(f"an ability could not be rated: {unrated[0].reason}")
    return {"status": "abstained", "reason": "it matches none of my abilities"}


def decline(state: State) -> Update:
    return {"status": "abstained", "reason": f"I have no {state['ability'].tool} tool"}


def look_up(state: State, *, reader: BaseChatModel, tools: Mapping[str, BaseTool]) -> Update:
    tool = tools[state["ability"].tool or ""]
    try:
        return {"evidence": use(reader, tool, state["task"])}
    except LET_THROUGH:
        raise
    except Exception as error:  # the model's, or any that a user's tool may raise
        return failed(f"{tool.name} failed: {error!r}")


def respond(state: State, *, reader: BaseChatModel, max_tokens: int) -> Update:
    if state.get("status") == "failed":
        return {}
    if not state["evidence"]:
        return {"status": "abstained", "reason": "the request lacks what the tool needs"}
    try:
        answer = read(reader, state["task"], [state["evidence"]], max_tokens)
    except ModelError as error:
        return failed(error)
    if not is_answer(answer):
        return {"status": "abstained", "reason": "what I found does not answer it"}
    return {"status": "done", "answer": answer}


def build(
    reader: BaseChatModel,
    judge: Judge,
    *,
    abilities: Sequence[Ability],
    tools: Sequence[BaseTool] = (),
    picker: Picker[Any] = ASSESSOR,
    max_tokens: int = 96,
) -> Graph:
    """An agent that answers only within `abilities`. The task is a request in words.

    `judge` assesses the request through `picker`, at a call for each ability and two more. `reader`
    fills in a tool's arguments and reads the answer, of at most `max_tokens`.
    """
    if not abilities or max_tokens < 1:
        raise ValueError("Give at least one ability, and a max_tokens of at least 1.")
    for ability in abilities:
        if bool(ability.notes) == (ability.tool is not None):
            raise ValueError(f"Give the ability {ability.topic!r} either notes or a tool's name.")
    for tool in tools:
        parameters(tool)  # refuse an unusable tool now, and not in the middle of a run
    named = {tool.name: tool for tool in tools}
    graph = StateGraph(State, input_schema=Input)
    graph.add_node(
        "assess", node(assess, judge=judge, picker=picker, abilities=abilities, tools=named)
    )
    graph.add_node("tool", node(look_up, reader=reader, tools=named))
    graph.add_node("answer", node(respond, reader=reader, max_tokens=max_tokens))
    graph.add_node("decline", node(decline))
    graph.add_node("escalate", node(escalate))

    graph.add_edge(START, "assess")
    routes = ["tool", "answer", "decline", "escalate", END]
    graph.add_conditional_edges("assess", lambda state: state.get("route", END), routes)
    graph.add_edge("tool", "answer")
    for name in ("answer", "decline", "escalate"):
        graph.add_edge(name, END)
    return bounded(graph.compile(), steps=5)
