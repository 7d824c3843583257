"""Probabilities from providers' tokens, and from LangChain's decision models."""

import math
from typing import Annotated, Any

import pytest
from langchain.chat_models import init_chat_model
from langchain_core.decisions import BaseDecisionModel, Choice, ClassifierResponse, Noul, Score
from langchain_core.messages import AIMessage, HumanMessage
from pydantic import BaseModel, Field

from fake_server import Say
from gallery.models import connect
from pickers import Ask, Picker, SchemaError, Undecided, all_pass, as_decision_model, make_schema
from scripted import Chat, Scorer

gate = Picker(make_schema("Gate", {"safe": "Is it safe?"}), all_pass)


def tokens(*steps):
    """A step is a sure token, or the chances of several, of which the first was taken."""
    written = []
    for step in ({each: 1} if isinstance(each, str) else each for each in steps):
        top = [{"token": token, "logprob": math.log(p)} for token, p in step.items()]
        written.append(top[0] | {"top_logprobs": top})
    return "".join(each["token"] for each in written), written


def says(chance):
    words = {" true": chance, " false": 1 - chance}
    text, logprobs = tokens(
        '{"', "safe", '":', dict(sorted(words.items(), key=lambda w: -w[1])), "}"
    )
    return lambda request: Say(text, logprobs=logprobs if request.get("logprobs") else None)


@pytest.fixture(params=["openai", "ollama", "connect openai", "connect ollama"])
def judge(request, server):
    *how, provider = request.param.split()
    return connect(writer=f"{provider}:m").judge if how else init_chat_model(f"{provider}:m")


@pytest.mark.parametrize("ask_less", [False, True])
def test_a_providers_probabilities_break_a_tie(judge, server, ask_less):
    server.script = [lambda request: says(0.9 if "good" in str(request) else 0.6)(request)]
    choice = gate.pick(judge, [{"text": "fair"}, {"text": "good"}], ask_less=ask_less)
    assert (choice.winner, choice.settled_by) == (1, "probabilities")
    assert choice.best.readings["safe"].probability == pytest.approx(0.9, abs=1e-3)


@pytest.mark.parametrize("status", [400, 403])
def test_a_server_that_refuses_them_is_not_asked_again(judge, server, status):
    refusal = Say("You may not request logprobs from this model", status)
    server.script = [lambda request: refusal if request.get("logprobs") else says(0.9)(request)]
    decisions = [gate.decide(judge, {"text": text}) for text in "ab"]
    assert [(d.value, d.readings["safe"].probabilities) for d in decisions] == [(True, None)] * 2
    assert len(server.requests) == 3


def test_a_hosted_judge_gets_a_cut_off(server):
    server.script = [lambda request: says(0.2 if "mild" in str(request) else 0.02)(request)]
    examples = [
        ({"text": f"{t} {n}"}, {"safe": t == "mild"}) for t in ("mild", "wild") for n in range(6)
    ]
    judge = init_chat_model("openai:m")
    fitted = gate.calibrate(judge, examples)
    assert (fitted.calibration.method, fitted.calibration.demonstrations) == ("cut-offs", [])
    assert [fitted.decide(judge, {"text": t}).value for t in ("mild", "wild")] == [True, False]


def test_abstaining_with_no_probabilities_says_so():
    with pytest.warns(UserWarning, match="no probabilities"):
        Picker(gate.schema, all_pass, abstain_below=0.9).decide(
            Chat('{"safe": true}'), {"text": "a"}
        )


@pytest.mark.parametrize(
    ("options", "steps", "shares"),
    [
        (["low", "high"], [' "', {"hi": 0.7, "low": 0.2, "meh": 0.1}, "gh", '"'], [2 / 9, 7 / 9]),
        (
            ["red", "red wine", "tea"],
            [' "', {"red": 0.8, "tea": 0.2}, {'"': 0.75, " wine": 0.25}],
            [0.6, 0.2, 0.2],
        ),
        (["red", "red wine", "tea"], [' "', {"tea": 0.8, "red": 0.2}, '"'], None),
        ([1, 2, 10], [" ", {"1": 0.5, "2": 0.5}, {" ": 0.8, "0": 0.2}], [0.4, 0.5, 0.1]),
    ],
)
def test_options_are_followed_token_by_token(options, steps, shares):
    text, logprobs = tokens('{"kind":', *steps, "}")
    judge = Chat(AIMessage(text, response_metadata={"logprobs": {"content": logprobs}}))
    decision = Picker(make_schema("S", {"kind": {"options": options}}), str).decide(
        judge, {"text": "a"}
    )
    assert decision.readings["kind"].probabilities == (shares and pytest.approx(shares, abs=1e-3))


class Classifier(BaseDecisionModel):
    model: str = "classifier"
    asked: Any = Field(default_factory=list)

    @property
    def _provider(self):
        return "test"

    def _classify(self, state, questions):
        self.asked.append((state, questions))
        topic = {"choice": "post", "probabilities": {"bill": 0, "post": 1}, "confidence": 1}
        answers = {"safe": {"type": "noul", "noul": 0.8}, "topic": {"type": "choice", **topic}}
        return ClassifierResponse(model=self.model, answers=answers)


def test_a_decision_model_is_a_judge():
    features = {
        "safe": Ask("Is {text} safe?"),
        "topic": {"wording": "{text}?", "options": ["bill", "post"]},
    }
    judge = Classifier()
    decision = Picker(make_schema("S", features), lambda s: s.topic).decide(
        judge, {"text": "CANARY"}
    )
    assert (decision.value, decision.judge, decision.readings["safe"].probability) == (
        "post",
        "classifier",
        0.8,
    )
    ((state, questions),) = judge.asked
    assert (state, questions["safe"]) == ({"text": "CANARY"}, Noul(instructions="Is `text` safe?"))
    assert not Picker(make_schema("S", {"other": "?"}), all_pass).decide(judge, {"text": "a"}).ok

    class Written(BaseModel):
        why: Annotated[str, Ask("Why?")]

    with pytest.raises(SchemaError, match="only chooses"):
        Picker(Written, str).decide(judge, {"text": "a"})


def test_a_judge_is_a_decision_model():
    chances = {"yes": 0.7, "no": 0.3, "bill": 0.1, "post": 0.9, "1": 0.25, "2": 0.75}
    judge = Scorer(chances)
    questions = {
        "a": Noul(instructions="Urgent?"),
        "b": Choice(instructions="Team?", criteria={"bill": "HINT", "post": None}),
        "c": Score(instructions="Mood?", criteria=["calm", "cross"]),
    }
    request = {"state": [HumanMessage("CANARY")], "questions": questions}
    answers = as_decision_model(judge).invoke(request).answers
    assert (answers["a"].noul, answers["b"].choice, answers["c"].score) == (0.7, "post", 0.75)
    assert all("CANARY" in prompt for prompt in judge.prompts)
    assert any("HINT" in prompt for prompt in judge.prompts)
    with pytest.raises(Undecided, match="no probabilities"):
        as_decision_model(Chat('{"answer": true}')).invoke(
            request | {"questions": {"a": questions["a"]}}
        )
