"""Tree search over an environment that lists its moves."""

import math
import operator
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple, Protocol

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

from gallery.architectures.common import Graph, Input, Run, Update, bounded, failed, node
from gallery.legacy.writing import write
from gallery.models import ModelError
from pickers import Ask, Decision, Judge, Measured, Picker, choose, quote


class State(Protocol):
    """What the agent sees. `reward` is None until the attempt ends, and 1 for a success."""

    @property
    def text(self) -> str: ...
    @property
    def actions(self) -> Sequence[str]: ...
    @property
    def reward(self) -> float | None: ...


class Environment(Protocol):
    """`step` must leave the state it is given as it was, because the search comes back to it."""

    def start(self, task: str) -> State: ...
    def step(self, state: Any, action: str) -> State: ...


IS_COMPLETE = "Premise: {page} Hypothesis: {goal} Does the premise entail the hypothesis?"
MAKES_PROGRESS = "Premise: {page} Hypothesis: {aim} Does the premise entail the hypothesis?"
CONFIDENCE = "Page: {page} Goal: {goal} How sure can one be whether the page meets the goal?"


class Outlook(BaseModel):
    is_complete: Annotated[bool, Ask(IS_COMPLETE)]
    makes_progress: Annotated[bool, Ask(MAKES_PROGRESS)]
    avoids_loops: Annotated[bool, Measured(lambda page, earlier: page not in earlier)]
    confidence: Annotated[Literal["low", "medium", "high"], Ask(CONFIDENCE)]


def question(page: str, goal: str, notes: Sequence[str]) -> dict[str, str]:
    """The picker's inputs. Once there are notes, progress means putting those things right."""
    aim = " ".join(notes) or f"At least part of this is true: {goal}"
    return {"page": page, "goal": goal, "aim": aim}


BONUS = {"low": 0, "medium": 1, "high": 2}


def promise(o: Outlook) -> float:
    """From 0 to 1, like a reward. Confidence adds to good news only."""
    points = 5 * o.is_complete + 2 * o.makes_progress + 1 * o.avoids_loops
    if o.is_complete or o.makes_progress:
        points += BONUS[o.confidence]
    return points / 10


APPRAISER = Picker(Outlook, promise)

Path = tuple[str, ...]


@dataclass(frozen=True)
class Node:
    """`value` is the picker's estimate, and `rewards` are those of the tries that passed through."""

    state: State
    value: float = 0.0
    expected: float = 0.0  # the value averaged over the judge's probabilities; it only breaks ties
    notes_read: int | None = None  # how many notes there were when it was valued
    rewards: tuple[float, ...] = ()

    @property
    def visits(self) -> int:
        return 1 + len(self.rewards)

    @property
    def mean(self) -> float:
        return (self.value + sum(self.rewards)) / self.visits


Tree = Mapping[Path, Node]


def children(tree: Tree, path: Path) -> list[Path]:
    return [other for other in tree if other and other[:-1] == path]


def backup(tree: Tree, leaf: Path, reward: float) -> Tree:
    """The tree with `reward` added to the leaf and to every node above it."""
    return {
        path: replace(n, rewards=(*n.rewards, reward)) if leaf[: len(path)] == path else n
        for path, n in tree.items()
    }


def uct(child: Node, parent: Node, exploration: float) -> float:
    return child.mean + exploration * math.sqrt(math.log(parent.visits) / child.visits)


def untried(tree: Tree, path: Path) -> list[str]:
    return [
        action for action in dict.fromkeys(tree[path].state.actions) if (*path, action) not in tree
    ]


def is_spent(tree: Tree, path: Path) -> bool:
    """Whether every way on from here has been followed to its end."""
    if not (below := children(tree, path)):
        return bool(tree[path].rewards)
    return not untried(tree, path) and all(is_spent(tree, child) for child in below)


class Pick(NamedTuple):
    path: Path
    tied: list[Path]
    settled_by: Literal["only option", "uct", "probabilities", "order"]


def select(tree: Tree, path: Path, exploration: float) -> Pick:
    """The unspent child with the highest UCT score. Ties go by expected value, then by order."""
    merit = {
        child: (round(uct(tree[child], tree[path], exploration), 9), tree[child].expected)
        for child in children(tree, path)
        if not is_spent(tree, child)
    }
    best = max(merit, key=merit.__getitem__)
    tied = [child for child in merit if merit[child][0] == merit[best][0]]
    if len(tied) == 1:
        return Pick(best, [], "uct" if len(merit) > 1 else "only option")
    exact = list(merit.values()).count(merit[best]) > 1
    return Pick(best, tied, "order" if exact else "probabilities")


class Search(Run, total=False):
    tree: Tree
    here: Path
    notes: list[str]
    tries: Annotated[list[Path], operator.add]
    picks: Annotated[list[Pick], operator.add]


def begin(search: Search, *, environment: Environment) -> Update:
    root = Node(environment.start(search["task"]))
    return {"tree": {(): root}, "here": (), "notes": [], "answer": None}


def failure(decisions: list[Decision[Any]]) -> Update:
    error = next(d.reason for d in decisions if not d.ok)
    return {"decisions": decisions, "status": "failed", "error": error}


WHICH_ACTION = "Which action is most likely to reach the goal?"


def expand(search: Search, *, judge: Judge, environment: Environment, width: int) -> Update:
    """Take up to `width` untried actions for real. Stop at the first that ends the attempt."""
    tree, here = dict(search["tree"]), search["here"]
    state, decisions = tree[here].state, []
    shown = {"page": state.text, "goal": search["task"]}
    if search["notes"]:
        shown["notes from failed attempts"] = " ".join(search["notes"])
    crowded = len(untried(tree, here)) > width
    for _ in untried(tree, here)[:width]:
        action = (options := untried(tree, here))[0]
        if crowded:
            menu = dict(enumerate(options, 1))
            decisions.append(choose(judge, WHICH_ACTION, menu, shown))
            if not decisions[-1].ok:
                return failure(decisions)
            action = menu[decisions[-1].value]
        child = tree[*here, action] = Node(environment.step(state, action))
        if child.state.reward is not None:
            ended = replace(child, value=child.state.reward)
            tree[*here, action], here = ended, (*here, action)
            break
    return {"tree": tree, "here": here, "decisions": decisions}


def evaluate(search: Search, *, judge: Judge, picker: Picker[Any]) -> Update:
    """Value each child that is new, or that was valued before the latest note."""
    tree, here, notes = dict(search["tree"]), search["here"], search["notes"]
    due = [
        child
        for child in children(tree, here)
        if tree[child].notes_read != len(notes) and not is_spent(tree, child)
    ]
    earlier = [tree[here[:depth]].state.text for depth in range(len(here) + 1)]
    items = [question(tree[child].state.text, search["task"], notes) for child in due]
    decisions = picker.decide_many(judge, items, context={"earlier": earlier})
    if not all(d.ok for d in decisions):
        return failure(decisions)
    for child, d in zip(due, decisions, strict=True):
        expected = d.value if d.expected is None else d.expected
        tree[child] = replace(tree[child], value=d.value, expected=expected, notes_read=len(notes))
    return {"tree": tree, "decisions": decisions}


def descend(search: Search, *, exploration: float) -> Update:
    pick = select(search["tree"], search["here"], exploration)
    return {"here": pick.path, "picks": [pick]}


def back_up(search: Search, *, max_tries: int) -> Update:
    """End a try. One that the environment did not end, such as a walk cut short, earns 0."""
    here = search["here"]
    reward = search["tree"][here].state.reward or 0.0
    if not 0 <= reward <= 1:
        warnings.warn(f"The reward {reward} is not in 0 to 1, where 1 is success.", stacklevel=1)
    tree, tries = backup(search["tree"], here, reward), [*search["tries"], here]
    ended = [path for path in tries if tree[path].state.reward is not None]
    best = max(ended, key=lambda path: tree[path].rewards[-1], default=None)
    update = {"tree": tree, "tries": [here], "answer": None if best is None else list(best)}
    if reward >= 1:
        return update | {"status": "done"}
    if len(tries) == max_tries:
        return update | {"status": "out_of_budget"}
    if not is_spent(tree, ()):
        return update
    too_deep = any(tree[path].state.actions for path in tries if path not in ended)
    return update | {"status": "out_of_budget" if too_deep else "abstained"}


def write_note(writer: BaseChatModel, actions: Sequence[str], outcome: str) -> str:
    """A few words on what a failed try should have delivered."""
    prompt = f"Actions: {quote('; '.join(actions))}\nOutcome: {quote(outcome)}\n"
    return write(writer, prompt + "What was wanted? Answer in a few words.", max_tokens=30)


def reflect(search: Search, *, writer: BaseChatModel) -> Update:
    """Add a note and return to the root. A try that was cut short has no outcome to learn from."""
    state, notes = search["tree"][search["here"]].state, search["notes"]
    try:
        note = "" if state.reward is None else write_note(writer, search["here"], state.text)
    except ModelError as error:
        return failed(error)
    return {"here": (), "notes": [*notes, note] if note and note not in notes else notes}


def route(search: Search, *, onward: str, max_depth: int) -> str:
    if "status" in search:
        return END
    state = search["tree"][search["here"]].state
    over = state.reward is not None or not state.actions or len(search["here"]) >= max_depth
    return "back_up" if over and onward != "reflect" else onward


EXPLORATION = 2.0  # high, because three tries leave no time to give a failed branch another chance


def build(
    judge: Judge,
    writer: BaseChatModel,
    *,
    environment: Environment,
    picker: Picker[Any] = APPRAISER,
    max_tries: int = 3,
    max_depth: int = 6,
    width: int = 3,
    exploration: float = EXPLORATION,
) -> Graph:
    """LATS. `task` is a sentence to make true, and `answer` is the actions of the best try.

    Only `done` means that this try succeeded: `abstained` (no path left), `out_of_budget` and
    `failed` also return the best one, or None if the environment ended none.

    `judge` chooses actions and values states, and `writer` writes a note after each failed try.
    Rewards must lie in 0 to 1, where 1 is success, and so must the values of `picker`, which is
    given `page`, `goal` and `aim`, with `earlier` pages as context. A try is cut short after
    `max_depth` actions, and takes up to `width` real steps at each node. With more than the default
    `max_tries`, lower `exploration`. An error raised by the environment is not caught.
    """
    if min(max_tries, max_depth, width) < 1 or not 0 <= exploration < math.inf:
        raise ValueError("max_tries, max_depth and width must be at least 1, and exploration 0.")
    graph = StateGraph(Search, input_schema=Input)
    graph.add_node("begin", node(begin, environment=environment))
    graph.add_node("expand", node(expand, judge=judge, environment=environment, width=width))
    graph.add_node("evaluate", node(evaluate, judge=judge, picker=picker))
    graph.add_node("select", node(descend, exploration=exploration))
    graph.add_node("back_up", node(back_up, max_tries=max_tries))
    graph.add_node("reflect", node(reflect, writer=writer))
    graph.add_edge(START, "begin")
    graph.add_edge("begin", "expand")
    for step, targets in {
        "expand": ["evaluate", "back_up", END],
        "evaluate": ["select", END],
        "select": ["expand", "back_up"],
        "back_up": ["reflect", END],
        "reflect": ["expand", END],
    }.items():
        edge = partial(route, onward=targets[0], max_depth=max_depth)
        graph.add_conditional_edges(step, edge, targets)
    # No checkpoints, even in a parent graph: the caller's states may not be serialisable.
    return bounded(graph.compile(checkpointer=False), steps=max_tries * (3 * max_depth + 2) + 2)


def product_pages(shop: Any) -> dict[str, list[str]]:
    """The text of every product page, with the actions that buy it in the right colour."""
    (search,) = shop.start(shop.goal).actions
    return {
        shop.play([search, link]).text: [search, link, f"choose {shop.request.colour}", "buy"]
        for link in shop.play([search]).actions
    }


def one_call(shop: Any, judge: Judge, pages: Sequence[str], notes: Sequence[str]) -> Decision[Any]:
    shown = {"request": shop.goal} | ({"notes": " ".join(notes)} if notes else {})
    return choose(judge, "Which product fits the request?", dict(enumerate(pages, 1)), shown)


def retry(shop: Any, judge: Judge, *, writer: BaseChatModel, tries: int = 3) -> Update:
    """Choose among all the pages at once. After a return, add a note and strike that product off."""
    pages = product_pages(shop)
    notes: list[str] = []
    while True:
        decision = one_call(shop, judge, list(pages), notes)
        if not decision.ok:
            return {"answer": None} | failure([decision])
        actions, tries = pages.pop(list(pages)[decision.value - 1]), tries - 1
        if (end := shop.play(actions)).reward == 1 or not tries:
            return {"answer": actions}
        notes.append(write_note(writer, actions, end.text))
