"""SWE-agent

Exported from notebooks/33_swe_agent.ipynb. Make changes there.
"""

import operator
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated, Literal, NamedTuple, NotRequired, TypedDict

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

from gallery.architectures.common import Graph, Input, Run, Update, bounded, failed, node
from gallery.legacy.reflexion import first_failure
from gallery.legacy.writing import write
from gallery.models import ModelError
from gallery.tools.code_runner import Case, Outcome, Runner, run_tests
from gallery.tools.workspace import Block, Change, Page, Refused, Workspace, code_in
from pickers import Judge, Measured, Picker, choose, quote

__all__ = ["build"]


class Task(TypedDict):
    """A test is a call and its value, both as source. `setup` runs first: usually an import."""

    issue: str
    tests: Sequence[Case]
    setup: NotRequired[str]


def check(workspace: Workspace, task: Task, tests: Sequence[Case], runner: Runner) -> list[Outcome]:
    """Test a copy of the folder as it is now. Whatever the code writes is thrown away."""
    return runner(task.get("setup", ""), tests, files=workspace.files())


Prompt = Literal["repair", "afresh"]
REQUESTS = {"repair": "This code has a bug:\n{}\nWrite it corrected.", "afresh": "Complete:\n{}"}
HEAD = 'def to_fahrenheit(celsius):\n    """Return the temperature in Fahrenheit."""'
WRONG, RIGHT = (f"{HEAD}\n    return celsius * {e}" for e in ("5 / 9 - 32", "9 / 5 + 32"))


class Editor(NamedTuple):
    """The writer at the keyboard. With `brief`, it is shown the block and no notes."""

    workspace: Workspace
    writer: BaseChatModel
    max_tokens: int
    brief: bool

    def fix(
        self, path: str, block: Block, prompt: Prompt, notes: Sequence[str] = (), repeat: int = 0
    ) -> Change:
        """A block with no docstring can only be repaired. A repeat of a prompt is sampled."""
        old = self.workspace.lines(path, block.first, block.last)
        head = self.workspace.lines(path, block.first, block.body - 1)
        afresh = prompt == "afresh" and head
        request = REQUESTS["afresh" if afresh else "repair"]
        reply = write(
            self.writer,
            "\n".join([*(() if self.brief else notes), request.format(head if afresh else old)]),
            examples=[(request.format(HEAD if afresh else WRONG), RIGHT)],
            start=head.lstrip(),
            temperature=0.7 if repeat else 0,
            sample=repeat,
            max_tokens=self.max_tokens,
        )
        return self.workspace.edit(path, block.first, block.last, code_in(reply, old))


Kind = Literal["list", "read", "write", "run_check", "answer"]


class Situation(BaseModel):
    """`tests` is unknown at the start, and again after every edit."""

    tests: Annotated[Literal["unknown", "fail", "pass"], Measured(lambda tests: tests)]
    has_budget: Annotated[bool, Measured(lambda steps, edits: steps > 0 and edits > 0)]
    has_options: Annotated[bool, Measured(lambda options: options > 0)]


def next_move(situation: Situation) -> str:
    """The action that the situation forces, or "choose" if it is for the judge to say."""
    if situation.tests == "unknown":
        return "run_check"
    if situation.tests == "fail" and situation.has_budget and situation.has_options:
        return "choose"
    return "answer"


REFEREE = Picker(Situation, next_move)


class Action(NamedTuple):
    kind: Kind
    page: Page | None = None
    block: Block | None = None

    def __str__(self) -> str:
        if self.block:
            return re.sub(r"^Returns? |\.$", "", self.block.about)
        return self.page.about if self.page else "None of these"


class Step(NamedTuple):
    """An action, and what the interface said in reply."""

    action: Action
    observation: str


class State(Run, total=False):
    """`pending` is an edit that awaits its tests, and `outcomes` are those of the last one kept."""

    action: Action
    steps: Annotated[list[Step], operator.add]
    page: Page | None
    listed: list[Page]
    unlisted: list[Page]
    outcomes: list[Outcome]
    pending: Change | None
    changes: Annotated[list[Change], operator.add]
    resolved: bool | None


def tried(state: State) -> Counter[str]:
    """How many writes each block of the open page has had."""
    actions = [step.action for step in state["steps"]]
    return Counter(a.block.name for a in actions if a.block and a.page == state["page"])


def menu(state: State, workspace: Workspace, tries: int, patience: int) -> list[Action]:
    """Every legal action. A page closes when `patience` of its blocks have used up their tries."""
    page, listed = state.get("page"), state.get("listed", [])
    more = [Action("list")] * bool(state.get("unlisted", True))
    if page is None:
        return [Action("read", page) for page in listed] + more
    writes, leave = tried(state), [Action("list")] if listed else more
    if sum(count == tries for count in writes.values()) >= patience:
        return leave
    blocks = workspace.blocks(page.path, page.first)
    return [Action("write", page, block) for block in blocks if writes[block.name] < tries] + leave


def decide(
    state: State, judge: Judge, legal: Callable[[State], list[Action]], steps: int, edits: int
) -> Update:
    if not isinstance(state["task"], Mapping) or not {"issue", "tests"} <= set(state["task"]):
        raise ValueError("A task is a mapping with an issue, its tests and any setup they need.")
    if "status" in state:
        return {"action": Action("answer")}
    tests, options = "unknown", []
    if "outcomes" in state and not state["pending"]:
        tests = "pass" if all(outcome["passed"] for outcome in state["outcomes"]) else "fail"
        options = legal(state)
    used = Counter(step.action.kind for step in state["steps"])
    steps -= used["list"] + used["read"] + used["write"]
    left = {"steps": steps, "edits": edits - used["write"]}
    ruling = REFEREE.decide(None, {"tests": tests, "options": len(options), **left})
    if ruling.value != "choose":
        return {"action": Action(ruling.value), "decisions": [ruling]}
    numbered = {number: str(option) for number, option in enumerate(options, 1)}
    issue = {"issue": state["task"]["issue"]}
    choice = choose(judge, "Which of these is the issue about?", numbered, issue)
    if not choice.ok:
        return {"action": Action("answer"), "decisions": [ruling, choice]} | failed(choice.reason)
    return {"action": options[choice.value - 1], "decisions": [ruling, choice]}


def observed(state: State, observation: str, **update: object) -> Update:
    return {"steps": [Step(state["action"], observation)], **update}


def list_pages(state: State, workspace: Workspace, at_once: int) -> Update:
    """Go back from a page to the list or, from the list, on to the next pages of the search."""
    if state.get("page") and state["listed"]:
        return observed(state, f"{len(state['listed'])} pages are unread.", page=None)
    query = f"{state['task']['issue']} {first_failure(state['outcomes'])}"
    pages = state.get("unlisted") or workspace.search(query)
    shown, rest = sorted(pages[:at_once]), pages[at_once:]
    report = f"{len(shown)} pages, and {len(rest)} more."
    return observed(state, report, page=None, listed=shown, unlisted=rest)


def read_page(state: State, workspace: Workspace) -> Update:
    page = state["action"].page
    assert page
    unread = [other for other in state["listed"] if other != page]
    return observed(state, workspace.view(page.path, page.first), page=page, listed=unread)


def write_block(state: State, editor: Editor, prompts: Sequence[Prompt]) -> Update:
    _, page, block = state["action"]
    assert page and block
    trial = tried(state)[block.name]
    prompt, repeat = prompts[trial], prompts[:trial].count(prompts[trial])
    notes = [editor.workspace.view(page.path, page.first)] if prompt == "repair" else []
    notes.append(f"Issue: {quote(state['task']['issue'])}")
    notes.append(f"Failing test: {quote(first_failure(state['outcomes']))}")
    notes += [f"Your last edit: {quote(state['steps'][-1].observation)}"] if trial else []
    try:
        change = editor.fix(page.path, block, prompt, notes, repeat)
    except Refused as refusal:
        return observed(state, f"Refused. {refusal}")
    except ModelError as error:
        return failed(error)
    return observed(state, change.diff, pending=change)


def is_progress(before: Sequence[Outcome], after: Sequence[Outcome]) -> bool:
    was, now = ({i for i, o in enumerate(outcomes) if o["passed"]} for outcomes in (before, after))
    return was < now


def run_check(state: State, workspace: Workspace, runner: Runner) -> Update:
    change, kept = state.get("pending"), False
    try:
        outcomes = check(workspace, state["task"], state["task"]["tests"], runner)
        kept = change is None or is_progress(state["outcomes"], outcomes)
    finally:  # an interruption must not leave an untested edit behind
        if change and not kept:
            workspace.undo(change)
    report = first_failure(outcomes) or "The tests pass."
    if not kept:
        return observed(state, f"Undone. {report}", pending=None)
    changes = [change] if change else []
    return observed(state, report, pending=None, outcomes=outcomes, changes=changes)


def answer(state: State, workspace: Workspace, runner: Runner, held_out: Sequence[Case]) -> Update:
    """The answer is the diff of the edits that were kept."""
    diff = "".join(change.diff for change in state["changes"]) or None
    status = "done" if diff else "abstained"
    if first_failure(state["outcomes"]):
        status = "out_of_budget"
    resolved = status == "done" if held_out else None
    if resolved:
        resolved = not first_failure(check(workspace, state["task"], held_out, runner))
    status = state.get("status", status)
    return observed(state, status, answer=diff, status=status, resolved=resolved)


def build(
    judge: Judge,
    writer: BaseChatModel,
    *,
    workspace: Workspace,
    runner: Runner = run_tests,
    held_out: Sequence[Case] = (),
    max_steps: int = 30,
    max_edits: int = 8,
    prompts: Sequence[Prompt] = ("repair", "afresh"),
    patience: int = 3,
    pages_at_once: int = 8,
    max_tokens: int = 1024,
    brief: bool = False,
) -> Graph:
    """Edits `workspace` in place until the tests of a `Task` pass. If they already do, it abstains.

    `judge` finds the place and `writer` edits it. A step is a list, a read or a write. A block gets a
    write for each of `prompts`, and a page is left after `patience` blocks. `resolved` says whether
    the `held_out` tests pass too, and is None without any. `brief` suits a very small writer.
    """
    if min(max_steps, max_edits, patience, pages_at_once, max_tokens) < 1:
        raise ValueError("max_steps, max_edits, patience, pages_at_once and max_tokens start at 1.")
    if not prompts or not set(prompts) <= set(REQUESTS):
        raise ValueError(f"prompts is a list of 'repair' and 'afresh', not {prompts!r}.")
    if not isinstance(workspace, Workspace):
        raise ValueError("workspace must be a Workspace. Pass Workspace('path/to/folder').")
    editor = Editor(workspace, writer, max_tokens, brief)
    legal = partial(menu, workspace=workspace, tries=len(prompts), patience=patience)
    actions = {
        "list": node(list_pages, workspace=workspace, at_once=pages_at_once),
        "read": node(read_page, workspace=workspace),
        "write": node(write_block, editor=editor, prompts=prompts),
        "run_check": node(run_check, workspace=workspace, runner=runner),
        "answer": node(answer, workspace=workspace, runner=runner, held_out=held_out),
    }
    graph = StateGraph(State, input_schema=Input)
    hub = node(decide, judge=judge, legal=legal, steps=max_steps, edits=max_edits)
    graph.add_node("decide", hub)
    graph.add_edge(START, "decide")
    graph.add_conditional_edges("decide", lambda state: state["action"].kind, list(actions))
    for name, action in actions.items():
        graph.add_node(name, action)
        graph.add_edge(name, END if name == "answer" else "decide")
    return bounded(graph.compile(), steps=4 * max_steps + 6)
