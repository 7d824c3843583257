import itertools

import pytest

from gallery.architectures.reflexion import build
from gallery.bench.coding import CodingTask
from gallery.experiments import lats, reflexion
from gallery.models import Models
from gallery.models.tape import Tape
from scripted import Chat, WordEmbeddings


def says_right(task, answer):
    return {"says RIGHT": answer == "RIGHT", "is short": len(answer) < 9}


def learner(actor):
    numbers = itertools.count(1)
    return Chat(lambda p: f"LESSON-{next(numbers)}." if "What went wrong?" in p else actor(p))


def acts(model):
    return [prompt for prompt in model.prompts if "What went wrong?" not in prompt]


def run(model, task="Say it.", **settings):
    return build(model=model, **{"checker": says_right, **settings}).invoke({"task": task})


def test_the_lesson_is_what_makes_the_second_trial_pass():
    def actor(prompt):
        return "RIGHT" if "LESSON-1" in prompt else "ATTEMPT"

    result = run(model := learner(actor))
    assert (result["status"], len(result["trials"]), result["lessons"]) == (
        "done",
        2,
        ["LESSON-1."],
    )
    assert all("ATTEMPT" in p and "Failed: says RIGHT" in p for p in model.prompts[1:])
    without = run(learner(actor), window=0)
    assert (without["status"], without["lessons"]) == ("out_of_budget", [])


def test_the_window_is_bounded_and_always_has_the_newest_lesson():
    memory = {"memory": ["Say OLD things.", "Knit."], "embedder": WordEmbeddings()}
    run(model := learner(lambda prompt: "no"), window=2, max_steps=5, **memory)
    for lap, prompt in enumerate(acts(model)):
        assert prompt.count("Lesson from") == 2
        assert (f"LESSON-{lap}." in prompt) == (lap > 0)


def test_the_stored_lesson_nearest_to_the_task_is_recalled():
    memory = {
        "memory": ["Knit slowly.", "Bake bread hot.", "Row hard."],
        "embedder": WordEmbeddings(),
    }
    result = run(model := Chat("RIGHT"), "Bake some bread.", window=1, **memory)
    assert "Bake bread hot." in model.prompts[0] and "Knit" not in model.prompts[0]
    assert result["lessons"] == []


@pytest.mark.parametrize("trials", [1, 2, 6])
def test_the_calls_follow_the_formula(trials):
    assert run(learner(lambda p: "no"), max_steps=trials)["usage"]["calls"] == 2 * trials - 1


def test_a_spent_budget_gives_the_trial_that_passed_most():
    result = run(Chat(["far too long", "near", "far too long"]), window=0)
    assert (result["status"], result["answer"]) == ("out_of_budget", "near")


@pytest.mark.parametrize("findings", [{}, True, None, ["ok"], {"a": "no"}, {"a": None}])
def test_a_checker_that_says_nothing_clear_never_passes(findings):
    with pytest.raises(ValueError, match="True or False"):
        run(Chat("x"), checker=lambda task, answer: findings)


@pytest.mark.parametrize("settings", [{"memory": ["a"]}, {"window": -1}, {"max_steps": 0}])
def test_nonsense_is_refused(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        build(model=Chat(""), checker=says_right, **settings)


@pytest.mark.parametrize("lesson", [reflexion, lats])
@pytest.mark.parametrize("value", ["2 * x", "2", "3"])
def test_held_out_tests_are_in_no_prompt_and_decide_the_score(lesson, value):
    verdicts = '{"is_complete": false, "makes_progress": true, "confidence": "low"}'
    code = f"Here it is:\n```python\ndef f(x):\n    return {value}\n```\nEnjoy."
    model = Chat(lambda prompt: verdicts if "JSON object" in prompt else code)
    task = CodingTask("Double it.", [("f(1)", "2"), ("f(4321)", "8642")])
    for arm in lesson.arms(Models(model, model, WordEmbeddings(), Tape("none", "live"))).values():
        result = arm(task, model)
        assert (result["status"] == "done", result["right"]) == (value != "3", value == "2 * x")
    assert not any("4321" in prompt or "8642" in prompt for prompt in model.prompts)
