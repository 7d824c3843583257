"""Browser agent

Exported from notebooks/34_browser_agent.ipynb. Make changes there.
"""

import operator
import re
from typing import Annotated, Any, Literal, NamedTuple

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

from gallery.architectures.common import Graph, Input, Run, Update, bounded, failed, node
from gallery.legacy.self_rag import is_answer, read
from gallery.legacy.writing import write
from gallery.models import ModelError
from gallery.tools.browser import Action, Control, Page, Policy
from gallery.tools.calling import LET_THROUGH, check_sync
from gallery.tools.phrases import has_phrase
from pickers import Ask, Decision, Judge, Measured, Picker, all_pass, choose, quote

__all__ = ["build"]


class Move(NamedTuple):
    """An action, and the control that it uses. Going back uses none."""

    action: Action
    control: Control | None = None

    @property
    def label(self) -> str:
        return self.control.label if self.control else "None of these: go back"


def moves_on(page: Page) -> list[Move]:
    return [
        Move(Action(verb="type" if control.kind == "field" else "click", target=i), control)
        for i, control in enumerate(page.controls)
    ]


def pick_move(judge: Judge, question: str, page: Page, moves: list[Move]) -> Decision[Any]:
    """A decision whose value counts from 1 in `moves`."""
    notes = {"just_blocked": page.blocked, "error": page.error}
    inputs = {name: note for name, note in notes.items() if note} | {"question": question}
    labels = {number: move.label for number, move in enumerate(moves, 1)}
    return choose(judge, "Which link should I click to answer this question?", labels, inputs)


class Safety(BaseModel):
    """What code can tell about the request that a control declares."""

    origin_allowed: Annotated[bool, Measured(lambda url, policy: policy.allows_origin(url))]
    method_allowed: Annotated[
        bool, Measured(lambda method, url, policy: policy.allows_method(method, url))
    ]


SAFETY = Picker(Safety, all_pass)


def vet(control: Control, policy: Policy) -> Decision[Any]:
    declared = {"method": control.method, "url": control.url}
    return SAFETY.decide(None, declared, context={"policy": policy})


class Step(NamedTuple):
    """A move, the page it was made on, and the observation that followed."""

    before: Page
    move: Move
    after: Page
    outcome: Literal["allowed", "action refused", "request blocked"]


class State(Run, total=False):
    """When the run is `done`, `page` is the one that the answer was read from."""

    actions: list[Action]
    page: Page
    move: Move
    allowed: bool
    trail: Annotated[list[Step], operator.add]


def browse(browser: BaseTool, actions: list[Action]) -> Update:
    try:
        seen = browser.invoke({"actions": [a.model_dump(exclude_defaults=True) for a in actions]})
        return {"actions": actions, "page": Page.model_validate(seen)}
    except LET_THROUGH:
        raise
    except Exception as error:  # each kind of tool has errors of its own
        return failed(f"the browser failed: {error}")


def open_site(state: State, *, browser: BaseTool, start: str) -> Update:
    update = {"answer": None} | browse(browser, [Action(verb="open", target=start)])
    if (page := update.get("page")) and page.error:
        return update | failed(f"{start} did not open: {page.error} {' '.join(page.blocked)}")
    return update


def act(state: State, *, browser: BaseTool) -> Update:
    update = browse(browser, [*state["actions"], state["move"].action])
    if page := update.get("page"):
        outcome: Any = "request blocked" if page.blocked else "allowed"
        update["trail"] = [Step(state["page"], state["move"], page, outcome)]
    return update


def is_quoted(answer: str, page: str) -> bool:
    words = re.findall(r"\w+", answer)
    return is_answer(answer) and bool(words) and all(has_phrase(page, word) for word in words)


class Finding(BaseModel):
    quoted: Annotated[bool, Measured(is_quoted)]
    answers_it: Annotated[
        bool, Ask("Does the passage {page} provide a valid answer to the question {question}?")
    ]


FINDING = Picker(Finding, all_pass, ask_less=True)


def observe(state: State, *, reader: BaseChatModel, judge: Judge, max_chars: int) -> Update:
    text = state["page"].text[:max_chars]
    if any(step.before.text[:max_chars] == text for step in state["trail"]):
        return {}
    try:
        answer = read(reader, state["task"], [text])
    except ModelError as error:
        return failed(error)
    finding = FINDING.decide(judge, {"question": state["task"], "page": text, "answer": answer})
    update: Update = {"decisions": [finding]}
    if not finding.ok:
        return update | failed(f"the page could not be judged: {finding.reason}")
    return update | {"answer": answer, "status": "done"} if finding.value else update


def propose(state: State, *, reader: BaseChatModel, judge: Judge, max_steps: int) -> Update:
    page, trail = state["page"], state["trail"]
    if len(trail) >= max_steps:
        return {"status": "out_of_budget"}
    here = [s for s in trail if (s.before.url, s.before.text) == (page.url, page.text)]
    tried = [step.move.control for step in here]
    moves = [move for move in moves_on(page) if move.control not in tried]
    if trail and page.url != trail[0].before.url:
        moves.append(Move(Action(verb="back")))
    if not moves:
        return {"status": "abstained"}
    picked = pick_move(judge, state["task"], page, moves)
    if not picked.ok:
        return {"decisions": [picked]} | failed(f"no move was chosen: {picked.reason}")
    move = moves[picked.value - 1]
    if move.action.verb == "type":
        prompt = (
            f"Text box: {quote(move.label)}\nQuestion: {quote(state['task'])}\n"
            "Copy the key words of the question, to type into the box."
        )
        try:
            text = write(reader, prompt, max_tokens=24)
        except ModelError as error:
            return failed(error)
        move = Move(move.action.model_copy(update={"text": text}), move.control)
    return {"move": move, "decisions": [picked]}


def gate(state: State, *, policy: Policy) -> Update:
    page, move = state["page"], state["move"]
    if move.control is None:
        return {"allowed": True}
    safety = vet(move.control, policy)
    update: Update = {"allowed": safety.value, "decisions": [safety]}
    if safety.value:
        return update
    refused = page.model_copy(update={"blocked": (f"{move.control.method} {move.control.url}",)})
    return update | {"page": refused, "trail": [Step(page, move, refused, "action refused")]}


def build(
    reader: BaseChatModel,
    judge: Judge,
    *,
    browser: BaseTool,
    policy: Policy,
    start: str,
    max_steps: int = 8,
    max_chars: int = 2000,
) -> Graph:
    """An agent that answers a question from the site at `start`, in at most `max_steps` moves.

    `browser` is `Browser(policy).as_tool()`, or any tool from `actions` to a `Page`. Give both the
    same policy: this graph checks what a control declares, and only the browser sees requests.
    The first `max_chars` characters of each page are read.
    """
    if max_steps < 0 or max_chars < 1:
        raise ValueError(f"max_steps cannot be {max_steps} with max_chars at {max_chars}.")
    if not policy.allows_origin(start):
        raise ValueError(f"start is {start!r}, which is in none of {list(policy.origins)}.")
    check_sync(browser)
    graph = StateGraph(State, input_schema=Input)
    graph.add_node("open", node(open_site, browser=browser, start=start))
    graph.add_node("observe", node(observe, reader=reader, judge=judge, max_chars=max_chars))
    graph.add_node("propose", node(propose, reader=reader, judge=judge, max_steps=max_steps))
    graph.add_node("gate", node(gate, policy=policy))
    graph.add_node("act", node(act, browser=browser))

    graph.add_edge(START, "open")
    onward = {"open": "observe", "observe": "propose", "propose": "gate", "act": "observe"}
    for name, following in onward.items():
        graph.add_conditional_edges(name, lambda s: "status" in s, {True: END, False: following})
    graph.add_conditional_edges("gate", lambda s: s["allowed"], {True: "act", False: "propose"})
    return bounded(graph.compile(), steps=4 * max_steps + 5)
