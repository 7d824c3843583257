import asyncio

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from pickers import Measured, Picker, all_pass, make_schema
from pickers.middleware import WITHHELD, AnswerCheck, ToolGate
from scripted import Chat, Scorer

ASKED = Picker(make_schema("Asked", {"was_asked_for": "Was this asked for?"}), all_pass)
SHORT = Picker(
    make_schema("Short", {"is_short": Measured(lambda answer: len(answer) < 9)}), all_pass
)


class Caller(Chat):
    def bind_tools(self, tools, **settings):
        return self


@pytest.fixture(params=["invoke", "ainvoke"])
def ask(request):
    def run(agent, text):
        given = {"messages": [("user", text)]}, {"configurable": {"thread_id": "1"}}
        result = getattr(agent, request.param)(*given)
        return (asyncio.run(result) if request.param == "ainvoke" else result)["messages"]

    return run


@pytest.mark.parametrize(
    ("verdict", "runs"), [(True, [7]), (False, []), (RuntimeError("down"), [])]
)
def test_a_gate_runs_only_what_it_passes(verdict, runs, ask):
    ran = []

    @tool
    def refund(order: int) -> str:
        """Refunds an order."""
        return str(ran.append(order))

    @tool
    def look() -> str:
        """Looks."""
        return "seen"

    calls = [
        {"name": "refund", "args": {"order": 7}, "id": "a"},
        {"name": "look", "args": {}, "id": "b"},
    ]
    judge, model = Scorer(verdict), Caller([AIMessage("", tool_calls=calls), "Done."])
    gate = ToolGate(ASKED, judge, only=["refund"])
    messages = ask(create_agent(model, [refund, look], middleware=[gate]), "CANARY")
    assert (ran, messages[3].text) == (runs, "seen")
    assert ("was_asked_for is False" in model.prompts[-1]) == (verdict is False)
    (prompt,) = judge.prompts
    assert "CANARY" in prompt and "7" in prompt


def test_a_failing_answer_is_retried_and_then_withheld_on_each_request(ask):
    model = Caller(["Far too long.", "Short.", "Far too long."])
    checks = [AnswerCheck(SHORT, None), AnswerCheck(ASKED, Scorer(True))]
    agent = create_agent(model, [], middleware=checks, checkpointer=InMemorySaver())
    assert ask(agent, "One?")[-1].text == "Short."
    assert "is_short is False" in model.prompts[1]
    assert [m.text for m in ask(agent, "Two?") if m.type == "ai"][-2:] == [
        "Far too long.",
        WITHHELD,
    ]
    assert len(model.prompts) == 4


def test_a_score_is_no_verdict(ask):
    check = AnswerCheck(SHORT.with_composer(lambda features: 3), None)
    with pytest.raises(TypeError, match="True or False"):
        ask(create_agent(Caller("Hi"), [], middleware=[check]), "Hi")
