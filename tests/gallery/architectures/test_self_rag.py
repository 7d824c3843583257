import json
import re
from functools import partial

import pytest
from langchain_core.documents import Document
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda

from gallery.architectures.self_rag import GATE, Critique, build, score
from pickers import Choice
from scripted import Chat, Sampler

CUT = AIMessage("It was", response_metadata={"finish_reason": "length"})
GOOD = {"relevance": "relevant", "support": "full", "usefulness": "complete"}


def found(*texts):
    return RunnableLambda(lambda query: [Document(text) for text in texts])


def reader(together=1, **replies):
    def reply(prompt, _):
        name = re.findall(r"P\d", prompt)[0]
        return replies.get(name, f"From D{name[1]}.")

    return Sampler(reply, together)


def critic(search=True, **faults):
    """A chat judge. Each keyword is a draft, with the tokens that are not good."""

    def reply(prompt):
        if "asks_for_facts" in prompt:
            labels = GATE.schema.model_fields["asks_for_facts"].metadata[0].labels
            return json.dumps({"asks_for_facts": next(k for k, v in labels.items() if v == search)})
        (name,) = re.findall(r'^- "(\w+)"', prompt, re.M)
        token = (GOOD | faults.get("D" + re.findall(r"[DP](\d)", prompt)[-1], {}))[name]
        labels = Critique.model_fields[name].metadata[0].labels
        return json.dumps({name: next(k for k, v in labels.items() if v == token)})

    return Chat(reply)


def ask(model=None, judge=None, retriever=None, **settings):
    retriever = retriever or found("P1", "P2", "P3", "P4")
    graph = build(model or reader(), judge or critic(), retriever=retriever, **settings)
    return graph.invoke({"task": "Who?"})


@pytest.mark.parametrize("k", [1, 3, 4])
def test_k_passages_give_k_drafts_side_by_side_each_from_one_passage(k):
    result = ask(model := reader(together=k), k=k)
    assert sorted(re.findall(r"P\d", prompt) for prompt in model.prompts) == [
        [f"P{n + 1}"] for n in range(k)
    ]
    assert len(result["decisions"]) == 1 + k
    assert result["usage"]["calls"] == 1 + k + 3 * k


def test_a_supported_draft_beats_a_more_useful_one_that_is_not():
    judge = critic(D1={"support": "none"}, D2={"support": "partial", "usefulness": "incomplete"})
    result = ask(judge=judge, k=2, max_steps=1)
    assert (result["answer"], result["sources"]) == ("From D2.", [Document("P2")])
    assert any("P2" in prompt and "From D2." in prompt for prompt in judge.prompts)


def test_other_weights_change_the_winner_with_no_call():
    judge = critic(D1={"support": "partial"}, D2={"usefulness": "incomplete"})
    choice = Choice(ask(judge=judge, k=2)["decisions"][1:3])
    calls = len(judge.requests)
    assert choice.redecide(partial(score, w_use=2)).winner == 0
    assert choice.redecide(partial(score, w_sup=2)).winner == 1
    assert len(judge.requests) == calls


@pytest.mark.parametrize("fault", [{"relevance": "irrelevant"}, {"support": "none"}])
def test_one_bad_token_rejects_a_draft(fault):
    result = ask(judge=critic(D1=fault), k=1)
    assert (result["status"], result["answer"], result["sources"]) == ("abstained", None, [])


def test_an_answer_grows_a_sentence_at_a_time_and_each_has_its_source():
    retriever = RunnableLambda(lambda query: [Document("P2" if "From D1." in query else "P1")])
    result = ask(model := reader(), critic(D1={"usefulness": "incomplete"}), retriever)
    assert (result["status"], result["answer"]) == ("done", "From D1. From D2.")
    assert result["sources"] == [Document("P1"), Document("P2")]
    assert "From D1." in model.prompts[1]


def test_a_sentence_is_not_said_twice():
    result = ask(judge=critic(D1={"usefulness": "incomplete"}), k=1)
    assert (result["status"], result["answer"]) == ("done", "From D1.")


def test_the_gate_skips_the_search():
    result = ask(Chat("A poem."), critic(search=False), RunnableLambda(lambda query: 1 / 0))
    assert (result["answer"], result["sources"]) == ("A poem.", [])
    assert ask(judge=critic(search=False), gate=None)["sources"]
    assert build(Chat("A poem."), retriever=None).invoke({"task": "Who?"})["answer"] == "A poem."


def test_a_gate_that_gives_a_label_is_refused():
    with pytest.raises(ValueError, match="The gate gave 'no'"):
        ask(gate=GATE.with_composer(lambda need: "no"))


@pytest.mark.parametrize("retriever", [found(), found("P1")])
def test_with_nothing_to_go_on_it_abstains(retriever):
    assert ask(reader(P1="**Unanswerable.**"), retriever=retriever)["status"] == "abstained"


def test_a_lost_draft_matters_only_if_no_other_will_do():
    assert ask(reader(P1=CUT), k=2)["answer"] == "From D2."
    assert ask(reader(P1=CUT, P2="Unanswerable."), k=2)["status"] == "failed"


def test_a_draft_that_answers_a_part_is_not_a_refusal():
    part = "From D1: it has four slots; its price is unanswerable here."
    assert ask(reader(P1=part), k=1)["answer"] == part
