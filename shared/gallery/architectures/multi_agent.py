"""Multi-agent supervisor

Exported from notebooks/05_multi_agent.ipynb. Make changes there.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool, ToolException
from langgraph.graph import END, START, StateGraph
from pydantic import ValidationError

from gallery.architectures.common import Graph, Input, Run, Update, bounded, failed, node
from gallery.legacy.self_rag import is_answer, read
from gallery.legacy.whole import write_uncut
from gallery.models import ModelError
from gallery.tools.arguments import Argument, arguments_of
from gallery.tools.calling import LET_THROUGH, check_sync, output_of
from pickers import Ask, Judge, Measured, Picker, SetupError, choose, make_schema, quote

__all__ = ["build"]


@dataclass(frozen=True)
class Specialist:
    """`need` is a yes-or-no question for the supervisor, which may read `task` and `findings`.

    `reads` says which of those two the specialist itself is shown.
    """

    name: str
    need: Ask | str
    instructions: str
    tools: Sequence[BaseTool]
    reads: Sequence[Literal["task", "findings"]] = ("task", "findings")


def parameters(tool: BaseTool) -> list[Argument]:
    """The arguments to ask for. Raises if the tool is one that a specialist cannot use."""
    check_sync(tool)
    wanted = arguments_of(tool)
    if names := [argument.name for argument in wanted if not argument.is_simple]:
        raise SetupError(f"{tool.name} needs a list or object as {names[0]}. Wrap it to take text.")
    return wanted


def select(model: BaseChatModel, question: str, options: Any, text: str) -> Any:
    decision = choose(model, question, options, {"text": text})
    if not decision.ok:
        raise ModelError(decision.reason)
    return decision.value


def use(model: BaseChatModel, tool: BaseTool, text: str) -> str:
    """The tool's output for the arguments found in `text`, or "" if they are not there."""
    arguments = {}
    for argument in parameters(tool):
        question = f"What is the {argument.description}?"
        if argument.options:
            chosen = select(model, question, [*argument.options, "unanswerable"], text)
            value = chosen if is_answer(str(chosen)) else None
        else:
            value = argument.value_in(read(model, question, [text]), text)  # "order 12" means 12
        if value is not None:
            arguments[argument.name] = value
        elif argument.required:
            return ""
    try:
        return output_of(tool, arguments)
    except ValidationError:
        return ""
    except ToolException as error:  # the tool's own way of saying "no such thing"
        return str(error)


def consult(
    specialist: Specialist, model: BaseChatModel, task: str, findings: Mapping[str, str]
) -> str:
    known = {"task": task, "findings": " ".join(findings.values())}
    text = " ".join([specialist.instructions, *(known[part] for part in specialist.reads)])
    menu = {tool.name: tool.description for tool in specialist.tools}
    name = select(model, "Which tool should be used?", menu, text)  # a lone tool needs no call
    return use(model, next(tool for tool in specialist.tools if tool.name == name), text)


def supervisor(team: Sequence[Specialist]) -> Picker[Any]:
    """A picker whose value is a specialist's name, "writer" or "finish". Earlier ones go first."""
    names = [specialist.name for specialist in team]
    features: dict[str, Any] = {"has_draft": Measured(lambda draft: bool(draft))}
    for specialist in team:
        name = specialist.name
        features[f"needs_{name}"] = specialist.need
        features[f"heard_{name}"] = Measured(partial(has_reported, name))

    def whose_turn(progress: Any) -> str:
        for name in names:
            if getattr(progress, f"needs_{name}") and not getattr(progress, f"heard_{name}"):
                return name
        return "finish" if progress.has_draft else "writer"

    return Picker(make_schema("Progress", features), whose_turn, ask_less=True)


def has_reported(name: str, reported: Sequence[str]) -> bool:
    return name in reported


def progress(task: str, findings: Mapping[str, str]) -> dict[str, str]:
    """What the supervisor gets to read."""
    return {"task": task, "findings": " ".join(filter(None, findings.values())) or "None yet."}


Examples = Sequence[tuple[str, str, str]]


class State(Run, total=False):
    """`turns` lists who has worked, in order. An empty finding means that nothing was found."""

    findings: dict[str, str]
    turns: list[str]
    next: str


def supervise(state: State, *, judge: Judge, picker: Picker[Any], max_turns: int) -> Update:
    findings, turns, draft = state.get("findings", {}), state.get("turns", []), state.get("answer")
    update: Update = {"findings": findings, "turns": turns, "answer": draft, "next": "finish"}
    if state.get("status") == "failed":
        return update
    known = {"reported": list(findings), "draft": draft}
    decision = picker.decide(judge, progress(state["task"], findings), context=known)
    update["decisions"] = [decision]
    if not decision.ok:
        return update | failed(f"the supervisor could not decide: {decision.reason}")
    if decision.value == "finish" and draft:
        return update | {"status": "done"}
    if len(turns) >= max_turns:
        return update | {"status": "out_of_budget"}
    turn = "writer" if decision.value == "finish" else decision.value
    return update | {"next": turn, "turns": [*turns, turn]}


def work(state: State, *, specialist: Specialist, model: BaseChatModel) -> Update:
    try:
        finding = consult(specialist, model, state["task"], state["findings"])
    except LET_THROUGH:
        raise
    except Exception as error:  # the model's, or any that a user's tool may raise
        return failed(f"{specialist.name} failed: {error!r}")
    # A draft written before this finding is out of date.
    return {"findings": state["findings"] | {specialist.name: finding}, "answer": None}


def commission(task: str, findings: str) -> str:
    return f"Request: {quote(task)}\nFindings: {quote(findings)}"


def draft(state: State, *, writer: BaseChatModel, examples: Examples, max_tokens: int) -> Update:
    attempt = state["turns"].count("writer") - 1
    try:
        reply = write_uncut(
            writer,
            commission(**progress(state["task"], state["findings"])),
            system="Reply briefly to the request. State every finding, and add nothing.",
            examples=[(commission(task, found), reply) for task, found, reply in examples],
            temperature=0.7 if attempt else 0.0,
            sample=attempt,
            max_tokens=max_tokens,
        )
    except ModelError as error:
        return failed(error)
    return {"answer": reply or None}


def build(
    writer: BaseChatModel,
    judge: Judge,
    *,
    team: Sequence[Specialist],
    worker: BaseChatModel | None = None,
    picker: Picker[Any] | None = None,
    examples: Examples = (),
    max_turns: int = 8,
    max_tokens: int = 256,
) -> Graph:
    """A supervisor (`judge`), a team and a writer. The task is a request in words.

    `worker` is the specialists' model, by default `writer`. `picker` is `supervisor(team)`, perhaps
    calibrated. `examples` show the writer a request, its findings and a good reply.
    """
    names = [specialist.name for specialist in team]
    if len({*names, "supervisor", "writer", "finish"}) < len(names) + 3:
        raise ValueError(f"Names must differ, and not be supervisor, writer or finish: {names}.")
    if max_turns < 1 or not all(specialist.tools for specialist in team):
        raise ValueError("max_turns must be at least 1, and every specialist needs a tool.")
    picker = picker or supervisor(team)
    graph = StateGraph(State, input_schema=Input)
    graph.add_node("supervisor", node(supervise, judge=judge, picker=picker, max_turns=max_turns))
    for specialist in team:
        for tool in specialist.tools:
            parameters(tool)  # refuse an unusable tool now, and not in the middle of a run
        graph.add_node(specialist.name, node(work, specialist=specialist, model=worker or writer))
    graph.add_node("writer", node(draft, writer=writer, examples=examples, max_tokens=max_tokens))

    graph.add_edge(START, "supervisor")
    spokes: dict[Hashable, str] = {name: name for name in [*names, "writer"]}
    graph.add_conditional_edges("supervisor", lambda state: state["next"], spokes | {"finish": END})
    for name in spokes.values():
        graph.add_edge(name, "supervisor")
    return bounded(graph.compile(), steps=2 * max_turns + 2)
