import pytest

from gallery.bench.statistics import paired
from gallery.experiments import Experiment, compare
from gallery.models import Models, write
from gallery.models.tape import Tape
from pickers import Picker, all_pass, make_schema
from pickers.intervals import wilson
from scripted import Chat, Scorer


def test_intervals_match_published_examples():
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)  # Newcombe 1998
    assert wilson(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


def test_a_paired_interval_needs_enough_disagreement():
    def lead(gained, lost):
        ours = [True] * gained + [False] * (30 - gained)
        return paired(ours, [False] * (30 - lost) + [True] * lost)

    assert lead(5, 0) == pytest.approx((5 / 32 - 0.13992, 5 / 32 + 0.13992), abs=1e-4)
    assert lead(4, 0)[0] < 0 < lead(0, 4)[1]
    assert lead(0, 0)[0] == -lead(0, 0)[1] < 0


def test_every_arm_is_scored_and_a_failure_is_never_right():
    picker = Picker(make_schema("S", {"even": "Even?"}), all_pass)
    judge = Scorer(lambda prompt: int(prompt.split('"')[1]) % 2 == 0)
    models = Models(Chat(RuntimeError("down")), judge, None, Tape("none", "live"))

    def architecture(task, judge):
        decision = picker.decide(judge, {"n": task})
        return {"answer": decision.value, "decisions": [decision]}

    arms = {"baseline": lambda task, judge: write(models.writer, "?"), "architecture": architecture}
    experiment = Experiment(
        None, lambda models: arms, lambda n, r: bool(r["answer"]) == (n % 2 == 0), ["even"]
    )
    result = compare(experiment, models, range(60))
    assert list(result.arms) == ["architecture", "baseline", "coin_flip"]
    ours, baseline, coin = result.arms.values()
    assert (ours.accuracy, ours.calls, baseline.accuracy, baseline.failed, coin.calls) == (
        1,
        1,
        0,
        60,
        0,
    )
    assert 0.3 < coin.accuracy < 0.7
    assert result.verdict() == result.verdict("coin_flip") == "win"
