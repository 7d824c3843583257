"""What a few labels, or a sample of a rule, can and cannot show."""

import random
from typing import Literal

import pytest
from pydantic import create_model

from benchmarks import calibration_risk
from pickers import Calibration, Measured, Picker, all_pass, make_schema
from scripted import Chat, Scorer

triage = Picker(
    make_schema("Ticket", {"is_urgent": "Urgent?"}), lambda t: "page" if t.is_urgent else "queue"
)


def tickets(name, urgent, calm):
    kinds = [True] * urgent + [False] * calm
    return [({"text": f"{name} {kind} {n}"}, {"is_urgent": kind}) for n, kind in enumerate(kinds)]


def test_a_gain_that_may_be_luck_changes_nothing_and_has_its_interval():
    def lucky(prompt):
        """Knows nothing, but happens to rank three urgent tickets high."""
        return 0.3 if "seen True" in prompt else random.Random(prompt).uniform(0.01, 0.35)

    judge, seen, unseen = Scorer(lucky), tickets("seen", 3, 12), tickets("new", 12, 48)
    eager, careful = triage.calibrate(judge, seen, cautious=False), triage.calibrate(judge, seen)
    raw, after_eager, after = (p.evaluate(judge, unseen).decision for p in (triage, eager, careful))
    assert after_eager.accuracy < raw.accuracy == after.accuracy
    fit = careful.calibration.features["is_urgent"]
    assert fit.interval[0] < fit.scores["Urgent?"] - 0.2
    assert "do not show a gain" in careful.calibration.explain()


def test_demonstrations_that_do_not_help_are_not_kept():
    fitted = triage.calibrate(Chat('{"is_urgent": true}'), tickets("seen", 5, 5))
    assert fitted.calibration.demonstrations == []


@pytest.mark.parametrize("size", [10, 20, 50])
@pytest.mark.parametrize("kind", [(1, -2.5, 0.2), (2, -1, 0.2), (1, 1.5, 0.8), (2, 0, 0.5)])
def test_calibration_seldom_leaves_a_picker_worse(size, kind):
    found = calibration_risk.shares(calibration_risk.Question(*kind), size, 60)
    assert max(found[1, "worse"], found[3, "worse"]) <= 6 < found[3, "eager worse"]


def test_an_evaluation_has_the_decision_and_leaves_out_what_was_fitted_on(tmp_path):
    def answers(prompt):
        return "?" if "new False 5" in prompt else "True 0" not in prompt and "True" in prompt

    judge, seen = Scorer(answers), tickets("seen", 2, 2)
    triage.calibrate(judge, seen).calibration.save(tmp_path / "c.json")
    picker = Picker(
        triage.schema, triage.compose, calibration=Calibration.load(tmp_path / "c.json")
    )
    report = picker.evaluate(judge, [*seen, *tickets("new", 3, 3)])
    assert report.decision.counts == {
        ("page", "page"): 2,
        ("page", "queue"): 1,
        ("queue", "queue"): 2,
        ("queue", "(no value)"): 1,
    }
    assert report.features["is_urgent"].interval == pytest.approx((0.30, 0.90), abs=0.01)
    assert "4 examples that it was calibrated on are left out" in report.explain()
    with pytest.raises(ValueError, match="not calibrated on"):
        picker.evaluate(judge, seen)


def test_the_right_decision_takes_measured_features_as_they_are():
    schema = make_schema("Gate", {"is_kind": "Kind?", "fits": Measured(lambda room: room)})
    examples = [({"text": "a"}, {"is_kind": True}), ({"text": "b"}, {"is_kind": True})]
    rooms = [{"room": True}, {"room": False}]
    report = Picker(schema, all_pass).evaluate(Scorer(False), examples, context=rooms)
    assert report.decision.counts == {(True, False): 1, (False, False): 1}


def test_a_diagnosis_names_a_label_that_is_never_answered():
    schema = create_model("Topic", topic=Literal["bill", "post", "law"])
    examples = [
        ({"text": f"{t}! {n}"}, {"topic": t}) for t in ("bill", "post", "law") for n in range(8)
    ]
    report = Picker(schema, str).diagnose(
        Scorer(lambda p: "bill" if "bill!" in p else "post"), examples
    )
    assert report.features["topic"].advice.startswith("never answers law")


def test_a_sampled_audit_calls_no_feature_dead():
    schema = make_schema("Many", {f"f{n}": "?" for n in range(30)})
    wanted = [n % 2 == 0 for n in range(30)]
    report = Picker(schema, lambda f: list(dict(f).values()) == wanted).audit(max_rows=100).check()
    assert (report.dead_features, len(report.unproven)) == ([], 30)
    assert "never matter" not in report.explain()
