"""A picker inside LangChain's `create_agent`. What it does not pass, or cannot judge, is stopped."""

import json
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest, hook_config
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from pickers.coin import Judge
from pickers.decision import Decision
from pickers.picker import Picker

__all__ = ["AnswerCheck", "ToolGate"]

WITHHELD = "I could not give an answer that passed the checks."


class _Picking(AgentMiddleware[Any, Any]):
    def __init__(self, picker: Picker[Any], judge: Judge | None) -> None:
        self.picker, self.judge = picker, judge

    @property
    def name(self) -> str:
        """An agent takes one middleware of each name."""
        return f"{type(self).__name__}_{self.picker.schema.__name__}"

    def _objection(self, decision: Decision[Any]) -> str | None:
        if not decision.ok:
            return "It could not be checked."
        if not isinstance(decision.value, bool):
            raise TypeError(
                f"{self.name} needs a composer that gives True or False, not {decision.value!r}."
            )
        if decision.value:
            return None
        readings = decision.readings
        pivotal = {flip.feature for flip in decision.changes} or readings.keys()
        found = ", ".join(
            f"{name} is {each.value}" for name, each in readings.items() if name in pivotal
        )
        return f"The check found that {found}."


class ToolGate(_Picking):
    """Runs a call only if the picker, given the `request`, the `tool` and its `arguments`, says True.

    `only` names the tools to gate. A refusal is the call's result, with the decision's JSON as its artifact.
    """

    def __init__(
        self, picker: Picker[Any], judge: Judge | None, *, only: Collection[str] | None = None
    ) -> None:
        super().__init__(picker, judge)
        self.only = {only} if isinstance(only, str) else only

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]
    ) -> Any:
        if not (inputs := self._inputs(request)):
            return handler(request)
        return self._refusal(request, self.picker.decide(self.judge, inputs)) or handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        if not (inputs := self._inputs(request)):
            return await handler(request)
        decision = await self.picker.adecide(self.judge, inputs)
        return self._refusal(request, decision) or await handler(request)

    def _inputs(self, request: ToolCallRequest) -> dict[str, Any] | None:
        call = request.tool_call
        if self.only is not None and call["name"] not in self.only:
            return None
        asked = _this_request(request.state["messages"])[0].text
        return {"request": asked, "tool": call["name"], "arguments": call["args"]}

    def _refusal(self, request: ToolCallRequest, decision: Decision[Any]) -> ToolMessage | None:
        if not (objection := self._objection(decision)):
            return None
        call, why = request.tool_call, json.loads(decision.to_json())
        text = f"This call was not run. {objection}"
        return ToolMessage(
            text, tool_call_id=call["id"], name=call["name"], status="error", artifact=why
        )


class AnswerCheck(_Picking):
    """An answer stands only if the picker, given the `request`, `observations` and `answer`, says True.

    The model is told why not, and tries again `retries` times. Then its answer is replaced by `instead`.
    """

    def __init__(
        self, picker: Picker[Any], judge: Judge | None, *, retries: int = 1, instead: str = WITHHELD
    ) -> None:
        super().__init__(picker, judge)
        self.retries, self.instead = retries, instead

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        return self._update(state, self.picker.decide(self.judge, self._inputs(state)))

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        return self._update(state, await self.picker.adecide(self.judge, self._inputs(state)))

    def _inputs(self, state: Any) -> dict[str, Any]:
        asked, *rest = _this_request(state["messages"])
        results = [
            m.text for m in rest[:-1] if isinstance(m, ToolMessage) and m.status == "success"
        ]
        answer = state.get("structured_response") or state["messages"][-1].text
        return {"request": asked.text, "observations": results, "answer": answer}

    def _update(self, state: Any, decision: Decision[Any]) -> dict[str, Any] | None:
        if not (objection := self._objection(decision)):
            return None
        chat, mark = _this_request(state["messages"]), {"from": "objection"}
        if decision.ok and sum(map(_is_an_objection, chat)) < self.retries:
            again = HumanMessage(
                f"That answer was not accepted. {objection} Try again.", additional_kwargs=mark
            )
            update = {"messages": [again], "jump_to": "model"}
        else:
            replaced = chat[-1].id if isinstance(chat[-1], AIMessage) else None
            why = {"decision": json.loads(decision.to_json())}
            update = {"messages": [AIMessage(self.instead, id=replaced, response_metadata=why)]}
        return update | ({"structured_response": None} if "structured_response" in state else {})


def _is_an_objection(message: BaseMessage) -> bool:
    return bool(message.additional_kwargs.get("from") == "objection")


def _this_request(messages: Sequence[BaseMessage]) -> Sequence[BaseMessage]:
    """From the user's last message on."""
    asked = [
        n for n, m in enumerate(messages) if isinstance(m, HumanMessage) and not _is_an_objection(m)
    ]
    return messages[max(asked, default=0) :]
