import pytest

from gallery.steps.answers import final_answer, gist
from pickers import normalise


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("−2.5", "2.5"),
        ("–2.5", "2.5"),
        ("Vitamin A", "Vitamin"),
        ("A-", "A"),
        ("Apollo 11", "Gemini 11"),
        ("3 May", "3 June"),
        ("5 million", "5"),
        ("more than 5", "5"),
        ("3 pm", "3 am"),
        ("1/2", "1"),
    ],
)
def test_these_never_pool(one, other):
    assert normalise(one) != normalise(other)
    assert gist(one) != gist(other)


@pytest.mark.parametrize(
    "answer", ["−8", "–8", "-8.0", "It falls to -8 degrees.", "\\boxed{-8}", "-$8"]
)
def test_these_are_minus_eight(answer):
    assert gist(answer) == "-8"


def test_a_star_that_multiplies_is_not_markup():
    assert final_answer("**Answer:** **(1 + 2) * 4*2**") == "(1 + 2) * 4*2"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Answer: 42\n\nMy answer is unchanged.", "42"),
        ("**Answer: 42**\n\nAgent 2's answer is wrong.", "42"),
        ("Answer: The answer is 42.", "42"),
        ("Answer: SELECT * FROM t", "SELECT * FROM t"),
    ],
)
def test_a_labelled_answer_outranks_a_remark(reply, answer):
    assert final_answer(reply) == answer
