"""What LATS acts in: the protocol, and two environments that come ready."""

import ast
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from langchain_core.messages import AIMessage, ToolCall
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.graph import START, MessagesState, StateGraph

from gallery.steps.tools import tool_node
from gallery.tools.checkers import Checker, feedback, findings_of, share_passed

__all__ = ["Attempts", "Environment", "Observation", "Tools"]


@dataclass(frozen=True)
class Observation:
    """The model sees `text`. `reward` is None until the rollout ends, then 0 to 1, and 1 is success.

    `hidden` is whatever else the environment needs for its next step.
    """

    text: str
    reward: float | None = None
    hidden: Any = None


class Environment(Protocol):
    """`step` must leave the state that it is given as it was, because the search comes back to it."""

    def start(self, task: str) -> Observation: ...
    def step(self, state: Observation, action: str) -> Observation: ...


@dataclass(frozen=True)
class Attempts:
    """An action is a whole answer, and the checker replies. A rollout has `repairs` more after its first."""

    checker: Checker
    repairs: int = 1

    def start(self, task: str) -> Observation:
        return Observation("", hidden=[task, self.repairs])

    def step(self, state: Observation, action: str) -> Observation:
        task, left = state.hidden
        findings = findings_of(self.checker, task, action)
        if left and not all(findings.values()):
            return Observation(f"{feedback(findings)}\nWrite a new answer.", None, [task, left - 1])
        return Observation(feedback(findings), share_passed(findings))


class Tools:
    """An action is a call of a LangChain tool, or else an answer, which the checker rewards.

    Calls are really made, on every branch, so give only tools that change nothing.
    """

    def __init__(self, tools: Sequence[BaseTool], checker: Checker) -> None:
        graph = StateGraph(MessagesState).add_node("tools", tool_node(tools))
        self._runner = graph.add_edge(START, "tools").compile(checkpointer=False)
        self._listing = [json.dumps(convert_to_openai_tool(tool)["function"]) for tool in tools]
        self._names, self._checker = [tool.name for tool in tools], checker

    def start(self, task: str) -> Observation:
        how = (
            'To use one, reply with only the call, as in: name(argument="value"). '
            "Any other reply is your final answer."
        )
        return Observation("\n".join(["You have these tools.", *self._listing, how]), hidden=task)

    def step(self, state: Observation, action: str) -> Observation:
        lines = (line.strip("`* ").removeprefix("Action: ") for line in action.split("\n"))
        openings = tuple(f"{name}(" for name in self._names)
        if not (line := next((line for line in lines if line.startswith(openings)), None)):
            findings = findings_of(self._checker, state.hidden, action)
            return Observation(feedback(findings), share_passed(findings))
        try:
            call = AIMessage("", tool_calls=[_call_in(line)])
        except (SyntaxError, ValueError):
            return Observation("Name each argument, and give it a plain value.", None, state.hidden)
        result = self._runner.invoke({"messages": [call]})["messages"][-1]
        return Observation(result.text or "(nothing)", None, state.hidden)


def _call_in(line: str) -> ToolCall:
    """Nothing is executed."""
    name, _, rest = line.partition("(")
    match ast.parse(f"call({rest}", mode="eval").body:
        case ast.Call(func=ast.Name(), args=[], keywords=given):
            arguments = {str(each.arg): ast.literal_eval(each.value) for each in given}
            return ToolCall(name=name, args=arguments, id="call")
    raise ValueError(line)
