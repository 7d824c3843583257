import numpy as np
import pytest

from gallery.bench import replies, scorers
from gallery.bench.tasks import Task
from pickers import SetupError
from scripted import Scorer

PETS = ("a cat", "a dog", "a dog and a cat")


def score(name, reply, answer, question="Well?", **fields):
    task = Task("1", question, (answer,), **fields)
    scorers.BY_CODE[name].admit(task)
    return scorers.BY_CODE[name].grade(reply, task).score


@pytest.mark.parametrize(
    ("name", "answer", "right", "wrong"),
    [
        (
            "exact",
            "Oslo",
            ["oslo.", "Let me see.\n**Answer:** Oslo"],
            ["Oslo or Bergen", "Near Oslo"],
        ),
        (
            "contains",
            "shipped",
            ["It has shipped.", "No, shipped."],
            ["Not yet shipped.", "It hasn't shipped."],
        ),
        ("contains", "C", ["Use C here."], ["Use C++ here.", "Cats", "C, maybe.\nAnswer: Rust"]),
        (
            "contains",
            "2026-05-03",
            ["On May 3rd, 2026.", "3 May 2026"],
            ["5 March 2026", "13 May 2026"],
        ),
        (
            "numeric",
            "1200",
            ["$1,200.00", "3 × 400 = 1200", "Answer: 1200, or 100 a month"],
            ["-1200", "1200 + 1 = 1201", "Many"],
        ),
        (
            "numeric",
            "3",
            ["Three.", "3 are in order 1042.", "3 (of 7), as of 2026-05-03", "3kg"],
            ["Order 1042.", "30", "A-3"],
        ),
        ("numeric", "0.15", ["15%", ".15"], ["15"]),
        ("numeric", "$5", ["5 dollars"], ["€5"]),
        ("auto", "yes", ["Yes, it has.", "True"], ["No, but yes later.", "Eyes"]),
        ("auto", "31/05/2026", ["On 2026-05-31.", "May 31, 2026"], ["30 May 2026"]),
        ("auto", "007", ["Agent 007"], ["Agent 8"]),
        ("auto", "(B)", ["B", "So the answer is (B)."], ["(A) or (B)", "Because."]),
    ],
)
def test_right_replies_pass_and_wrong_ones_do_not(name, answer, right, wrong):
    question = "What of order 1042?"
    assert [reply for reply in right if not score(name, reply, answer, question)] == []
    assert [reply for reply in wrong if score(name, reply, answer, question)] == []


def test_repeating_a_question_that_holds_the_answer_earns_nothing():
    question = "Which is older, Atlas or Quill?"
    assert not score("auto", "Atlas is older than Quill.", "Quill", question)
    assert score("auto", "Quill", "Quill", question)


@pytest.mark.parametrize("answer", ["B", "a dog"])
def test_a_choice_is_named_by_letter_or_text(answer):
    for reply in ["B", "**B.** a dog", "A dog.", "I pick option B"]:
        assert score("choice", reply, answer, choices=PETS), reply
    for reply in ["A", "A cat.", "a dog and a cat", "A. no\nB. yes", "I cannot say"]:
        assert not score("choice", reply, answer, choices=PETS), reply


def test_f1_is_squads():
    assert score("f1", "the old mill road", "Mill Road") == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("name", "problem"), [("numeric", "not a number"), ("choice", "choices"), ("tests", "no tests")]
)
def test_a_task_that_the_scorer_cannot_score_is_refused(name, problem):
    with pytest.raises(SetupError, match=problem):
        score(name, "", "Oslo")


def test_code_is_run_in_the_sandbox_and_cannot_rig_a_comparison():
    tests = ["assert twice(2) == 4", "assert math.isclose(twice(0.1), 0.2)"]
    task = Task("1", "Double it.", tests=tests, row={"test_imports": ["import math"]})
    grade = scorers.BY_CODE["auto"].grade
    assert grade("So:\n```python\ndef twice(x): return 2 * x\n```\n```\n4\n```", task).score == 1
    assert "returned 3, expected 4" in grade("def twice(x): return x + 1", task).reason
    rigged = "class Any(float):\n def __eq__(s, o): return True\ndef twice(x): return Any(0.2)"
    assert grade(rigged, task).score == 0


@pytest.mark.parametrize("value", [None, "yes", 5, float("nan")])
def test_a_function_must_give_a_verdict(value):
    task = Task("1", "Q?", place="t.csv, line 2")
    assert scorers.by_function("check", lambda *_: np.True_).grade("A", task).score == 1
    with pytest.raises(SetupError, match=r"check gave .* line 2"):
        scorers.by_function("check", lambda *_: value).grade("A", task)


def test_a_rubric_is_model_judged_and_an_unreadable_verdict_is_no_score():
    task, judge = Task("1", "Q?", rubric="CANARY"), Scorer([True, "hm"])
    rubric = scorers.by_picker("rubric", scorers.RUBRIC, judge)
    assert [rubric.grade("A", task).score for _ in range(2)] == [1, None]
    assert rubric.is_model_judged
    assert "CANARY" in judge.prompts[0]


def test_declining_is_told_from_answering():
    assert all(
        map(
            replies.declines,
            [
                "",
                "Sorry, I don't know.",
                "I can't help with that.",
                "I don't have real-time access.",
                "Answer: unknown",
            ],
        )
    )
    assert not any(map(replies.declines, ["The sender is unknown to us.", "I know: Oslo"]))
