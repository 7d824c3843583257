import pytest
from langchain_core.messages import AIMessage

from gallery.architectures.tree_of_thoughts import build
from gallery.worlds.game24 import Puzzle
from scripted import Chat, Sampler, Scorer

CUT = AIMessage("So we", response_metadata={"finish_reason": "length"})


def forked(prompt, n):
    """The first thought that looks better leads nowhere."""
    if "LURE" in prompt:
        return "Answer: wrong"
    return "Answer: right" if "DULL" in prompt else ["LURE", "DULL", "lure."][n]


def taste(prompt):
    verdicts = {"wrong": "no", 'right"': "yes", "LURE": "yes", "DULL": "maybe"}
    return next(said for word, said in verdicts.items() if word in prompt)


def search(model=None, judge=None, **settings):
    graph = build(model=model or Sampler(forked), judge=judge or Scorer(taste), **settings)
    return graph.invoke({"task": "Q?"})


def fates(result, depth):
    return [node.fate for node in result["tree"] if len(node.thoughts) == depth]


def test_a_wider_beam_survives_a_misleading_first_step():
    assert search(beam=1)["answer"] == "wrong"
    wide = search(beam=2)
    assert (wide["status"], wide["thoughts"]) == ("done", ["DULL", "Answer: right"])


def test_a_pruned_node_is_never_expanded_and_twins_take_one_slot():
    model = Sampler(forked)
    assert fates(search(model, beam=1), 1) == ["kept", "pruned", "merged"]
    assert not any("DULL" in prompt for prompt in model.prompts)
    assert fates(search(beam=2), 1) == ["kept", "kept", "merged"]


def test_code_rejects_a_false_answer_whatever_the_judge_says():
    judge = Scorer("yes")
    result = search(judge=judge, check=lambda task, thoughts: "wrong" not in thoughts[-1])
    assert result["answer"] == "right"
    assert not any("wrong" in prompt for prompt in judge.prompts)


def test_with_every_branch_rejected_it_abstains():
    result = search(check=lambda task, thoughts: False)
    assert (result["status"], result["answer"], result["decisions"]) == ("abstained", None, [])


def test_a_finished_branch_waits_while_a_better_one_goes_on():
    def model(prompt, n):
        return f"LURE {len(prompt)}" if n or "LURE" in prompt else "Answer: DULL"

    result = search(Sampler(model), breadth=2, max_steps=3)
    assert (result["status"], result["answer"], result["laps"]) == ("out_of_budget", "DULL", 3)


@pytest.mark.parametrize(("breadth", "beam", "depth"), [(3, 2, 4), (2, 5, 3), (1, 1, 2)])
def test_the_calls_follow_the_formula(breadth, beam, depth):
    model = Sampler(lambda prompt, n: f"{len(prompt)} {n}")
    result = search(model, Scorer("maybe"), breadth=breadth, beam=beam, max_steps=depth)
    levels = [2 * breadth * min(beam, breadth**n) for n in range(depth)]
    assert result["usage"]["calls"] == sum(levels)


def test_siblings_are_sampled_side_by_side():
    model = Sampler(lambda prompt, n: f"Answer: {n}", together=9)
    assert search(model, Scorer("yes"), breadth=9)["status"] == "done"
    assert {request["temperature"] for request in model.requests} == {0.7}


def test_a_sibling_that_is_cut_off_is_one_branch_fewer():
    result = search(Sampler(lambda prompt, n: "Answer: right" if n == 2 else CUT))
    assert (result["status"], len(result["tree"])) == ("done", 2)


def test_an_answer_may_be_long_and_a_heading_is_not_one():
    model = Chat(["#### Step 1\nThe answer is not clear yet.", "**Answer:**\n1. Copy.\n2. Switch."])
    assert search(model, Scorer("yes"), breadth=1)["answer"] == "1. Copy.\n2. Switch."


def test_code_can_propose_in_the_models_place():
    puzzle, model = Puzzle((4, 9, 10, 13)), Chat("unused")
    result = search(
        model,
        picker=None,
        beam=1000,
        propose=lambda _, thoughts: puzzle.moves(thoughts),
        check=lambda _, thoughts: puzzle.is_legal(thoughts),
        same=lambda _, thoughts: puzzle.left(thoughts),
    )
    assert puzzle.is_right(result["answer"]) and not model.requests


@pytest.mark.parametrize(
    ("thought", "answer"),
    [
        ("First, a plan to reach the answer: add, then divide.", None),
        ("So 30 / 3 = 10. Answer: 10", "10"),
        ("### Answer\n10", "10"),
        ("**Final Answer**\n10", "10"),
    ],
)
def test_only_a_label_finishes_a_branch(thought, answer):
    assert search(Chat(thought), Scorer("yes"), max_steps=1)["answer"] == answer
