"""Language Agent Tree Search

Exported from notebooks/22_lats.ipynb. Make changes there.
"""

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import END, START, StateGraph
from langgraph.types import Checkpointer
from pydantic import BaseModel

from gallery.models import Examples, write
from gallery.runtime import Graph, Run, Update, as_agent
from gallery.steps.environments import Attempts, Environment, Observation
from gallery.steps.reading import request_of
from gallery.steps.sampling import side_by_side
from gallery.tools.checkers import Checker
from pickers import Ask, Judge, Measured, Picker

__all__ = ["build"]


@dataclass(frozen=True)
class Node:
    """`parent` is a place in the list of nodes. `rewards` are those of the rollouts that came this way."""

    parent: int | None
    action: str
    state: Observation
    value: float = 0.0
    rewards: list[float] = field(default_factory=list)

    @property
    def visits(self) -> int:
        return 1 + len(self.rewards)

    @property
    def mean(self) -> float:
        return (self.value + sum(self.rewards)) / self.visits

    def __str__(self) -> str:
        below = f"Below node {self.parent}:\n{self.action}\n{self.state.text}"
        return "The root." if self.parent is None else below


class State(Run, total=False):
    """The search is at `here`, and `fresh` are the children that were just sampled."""

    nodes: list[Node]
    here: int
    fresh: tuple[int, ...]
    actions: tuple[str, ...]
    lessons: Annotated[list[str], operator.add]


def path_to(nodes: Sequence[Node], place: int) -> list[int]:
    parent = nodes[place].parent
    return [place] if parent is None else [*path_to(nodes, parent), place]


def steps_to(nodes: Sequence[Node], place: int) -> list[tuple[str, str]]:
    return [(nodes[n].action, nodes[n].state.text) for n in path_to(nodes, place)[1:]]


def uct(child: Node, parent: Node, exploration: float) -> float:
    return child.mean + exploration * math.sqrt(math.log(parent.visits) / child.visits)


def has_ended(nodes: Sequence[Node], place: int, max_depth: int) -> bool:
    return nodes[place].state.reward is not None or len(path_to(nodes, place)) > max_depth


def unspent(nodes: Sequence[Node], place: int, max_depth: int) -> list[int]:
    parents = [node.parent for node in nodes]
    below = [n for n, p in enumerate(parents) if p == place and not has_ended(nodes, n, max_depth)]
    return [n for n in below if n not in parents or unspent(nodes, n, max_depth)]


def select(state: State, *, environment: Environment, exploration: float, max_depth: int) -> Update:
    nodes, here = state["nodes"] or [Node(None, "", environment.start(str(state["task"])))], 0
    while options := unspent(nodes, here, max_depth):
        scores = [uct(nodes[child], nodes[here], exploration) for child in options]
        here = options[scores.index(max(scores))]
    return {"nodes": nodes, "here": here}


INSTRUCTIONS = "Do what is asked, one action at a time. Reply with your next action alone."


def expand(
    state: State,
    *,
    model: BaseChatModel,
    environment: Environment,
    instructions: str,
    examples: Examples,
    width: int,
    temperature: float,
) -> Update:
    nodes, here, chat = list(state["nodes"]), state["here"], list(state["messages"])
    for action, outcome in steps_to(nodes, here):
        chat += [AIMessage(action), HumanMessage(outcome)]
    if lessons := "".join(f"\nLesson from a failed attempt: {each}" for each in state["lessons"]):
        chat[-1] = HumanMessage(chat[-1].text + lessons)
    system = f"{instructions}\n\n{nodes[0].state.text}".strip()
    ask = partial(write, model, chat, system=system, examples=examples)
    numbers = range(width * (state["laps"] - 1), width * state["laps"])
    draws = [partial(ask, sample=n, temperature=temperature if n else None) for n in numbers]
    known = {node.action: n for n, node in enumerate(nodes) if node.parent == here}
    actions = list(dict.fromkeys(filter(None, side_by_side(draws))))
    for action in (action for action in actions if action not in known):
        known[action], seen = len(nodes), environment.step(nodes[here].state, action)
        if not 0 <= (seen.reward or 0) <= 1:
            raise ValueError(f"A reward is from 0 to 1, where 1 is success, not {seen.reward}.")
        nodes.append(Node(here, action, seen, seen.reward or 0.0))
    return {"nodes": nodes, "fresh": tuple(known[action] for action in actions)}


class Outlook(BaseModel):
    is_complete: Annotated[bool, Ask("Has the last action finished the task correctly?")]
    makes_progress: Annotated[bool, Ask("Does the last action bring the task closer to done?")]
    avoids_loops: Annotated[bool, Measured(lambda moves: moves[-1] not in moves[:-1])]
    confidence: Annotated[Literal["high", "medium", "low"], Ask("How sure are you of that?")]


def promise(outlook: Outlook) -> float:
    points = 5 * outlook.is_complete + 2 * outlook.makes_progress + 1 * outlook.avoids_loops
    if outlook.is_complete or outlook.makes_progress:
        points += {"high": 2, "medium": 1, "low": 0}[outlook.confidence]
    return points / 10


APPRAISER = Picker(Outlook, promise)


def transcript(steps: Sequence[tuple[str, str]]) -> str:
    return "\n".join(f"Action:\n{action}\nResult: {outcome}" for action, outcome in steps)


def evaluate(state: State, *, judge: Judge, picker: Picker[Any] | None) -> Update:
    nodes, fresh = list(state["nodes"]), state["fresh"]
    if won := [n for n in fresh if nodes[n].state.reward == 1]:
        return {"here": won[0]}
    due = [n for n in fresh if nodes[n].state.reward is None and not nodes[n].rewards]
    paths = [steps_to(nodes, n) for n in due]
    shared = {"task": request_of(state), "lessons": state["lessons"] or "None yet."}
    items = [shared | {"attempt": transcript(steps)} for steps in paths]
    context = [{"moves": steps} for steps in paths]
    decisions = picker.decide_many(judge, items, context=context) if picker else []
    for n, decision in zip(due, decisions, strict=False):
        value = decision.value if decision.expected is None else decision.expected
        nodes[n] = replace(nodes[n], value=value)
    best = max(due or fresh, key=lambda n: nodes[n].mean)
    return {"nodes": nodes, "here": best, "decisions": decisions}


def back_up(state: State, *, max_steps: int) -> Update:
    nodes, here = list(state["nodes"]), state["here"]
    reward = nodes[here].state.reward or 0.0
    for n in path_to(nodes, here):
        nodes[n] = replace(nodes[n], rewards=[*nodes[n].rewards, reward])
    status = "done" if reward == 1 else "out_of_budget" if state["laps"] == max_steps else None
    seen = [node.state for node in nodes]
    worth = [getattr(s, "score", None) if s.reward is None else s.reward for s in seen]
    ended = {n: each for n, each in enumerate(worth) if each is not None}
    best = max(ended, key=ended.__getitem__, default=0)
    actions = tuple(action for action, _ in steps_to(nodes, best))
    answer = actions[-1] if actions else None
    return {"nodes": nodes, "actions": actions, "answer": answer, "status": status}


REFLECTOR = (
    "You study your own failed attempts. In two sentences, say what caused the failure, and what "
    "you will do differently. Do not write the new attempt."
)


def post_mortem(task: str, steps: Sequence[tuple[str, str]]) -> str:
    return f"Task: {task}\n{transcript(steps)}\nWhat went wrong?"


def reflect(state: State, *, model: BaseChatModel, examples: Examples) -> Update:
    prompt = post_mortem(request_of(state), steps_to(state["nodes"], state["here"]))
    lesson = write(model, prompt, system=REFLECTOR, examples=examples)
    return {"lessons": [] if lesson in state["lessons"] else [lesson]}


def wired(steps: Mapping[str, Any], max_depth: int) -> StateGraph[Any]:
    graph = StateGraph(State)
    for name, step in steps.items():
        graph.add_node(name, step)
    graph.add_edge(START, "select").add_edge("select", "expand").add_edge("expand", "evaluate")

    def onward(state: State) -> str:
        return "back_up" if has_ended(state["nodes"], state["here"], max_depth) else "expand"

    graph.add_conditional_edges("evaluate", onward, ["expand", "back_up"])
    graph.add_conditional_edges(
        "back_up", lambda s: END if s["status"] else "reflect", ["reflect", END]
    )
    return graph.add_edge("reflect", "select")


def build(
    *,
    model: BaseChatModel,
    judge: Judge | None = None,
    environment: Environment | None = None,
    checker: Checker | None = None,
    instructions: str = INSTRUCTIONS,
    examples: Examples = (),
    reflections: Examples = (),
    width: int = 3,
    max_depth: int = 6,
    exploration: float = 1.0,
    temperature: float = 0.7,
    picker: Picker[Any] | None = APPRAISER,
    max_steps: int = 3,
    max_calls: int | None = None,
    checkpointer: Checkpointer = None,
) -> Graph:
    """Up to `max_steps` rollouts, in an `environment` or against a `checker`. Only a reward of 1 is `done`.

    `answer` is the last of the `actions` of the best path that ended or has a score, and `nodes` is the tree.
    `picker` gives 0 to 1 for a `task`, `lessons` and `attempt`. An expansion makes `width` calls and
    a decision for each child that goes on. A rollout has up to `max_depth` of them, and one reflection.
    With `checkpointer=False`, states that cannot be stored may be used inside a parent graph.
    """
    world = environment or (Attempts(checker) if checker else None)
    if world is None or (environment and checker):
        raise ValueError("Give an environment or a checker, and not both.")
    if min(width, max_depth, max_steps) < 1 or not 0 <= exploration < math.inf:
        raise ValueError("width, max_depth and max_steps must be at least 1, and exploration 0.")
    actor: dict[str, Any] = {"instructions": instructions, "examples": examples, "width": width}
    steps = {
        "select": partial(select, environment=world, exploration=exploration, max_depth=max_depth),
        "expand": partial(expand, model=model, environment=world, temperature=temperature, **actor),
        "evaluate": partial(evaluate, judge=judge or model, picker=picker),
        "back_up": partial(back_up, max_steps=max_steps),
        "reflect": partial(reflect, model=model, examples=reflections),
    }
    limits: dict[str, Any] = {
        "max_steps": max_steps,
        "inner_laps": max_depth,
        "max_calls": max_calls,
    }
    return as_agent(wired(steps, max_depth), loop="select", checkpointer=checkpointer, **limits)
