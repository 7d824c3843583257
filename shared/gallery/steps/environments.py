"""What LATS acts in: the protocol, and two environments that come ready."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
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

    `hidden` is whatever else the environment needs for its next step. `score`, from 0 to 1, is what the
    last action would be worth as the answer, where a rollout could have stopped and did not.
    """

    text: str
    reward: float | None = None
    hidden: Any = None
    score: float | None = None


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
            text = f"{feedback(findings)}\nWrite a new answer."
            return Observation(text, None, [task, left - 1], share_passed(findings))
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
        names = "|".join(map(re.escape, self._names))
        if not (found := re.search(rf"(?:^|:)[`* ]*((?:{names})\(.*)", action, re.M | re.S)):
            findings = findings_of(self._checker, state.hidden, action)
            return Observation(feedback(findings), share_passed(findings))
        try:
            call = AIMessage("", tool_calls=[_call_in(found[1])])
        except ValueError:
            return Observation("Name each argument, and give it a plain value.", None, state.hidden)
        result = self._runner.invoke({"messages": [call]})["messages"][-1]
        return Observation(result.text or "(nothing)", None, state.hidden)


def _call_in(text: str) -> ToolCall:
    """The call that the text opens with. Nothing is executed."""
    name, _, rest = text.partition("(")
    for end in re.finditer(r"\)(?=[`*. ]*$)", rest, re.M):
        with suppress(SyntaxError):
            match ast.parse(f"call({rest[: end.end()]}", mode="eval").body:
                case ast.Call(func=ast.Name(), args=[], keywords=given):
                    arguments = {str(each.arg): ast.literal_eval(each.value) for each in given}
                    return ToolCall(name=name, args=arguments, id="call")
    raise ValueError(text)
