import itertools
import json
import random
import re
from typing import Literal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from pickers import Calibration, Picker, Undecided, all_pass, cutoffs, fit_weights, make_schema
from scripted import Chat, Scorer

gate = Picker(make_schema("Gate", {"is_rude": "Rude?"}), all_pass)
EXAMPLES = [
    ({"text": f"{'rude' if i % 2 else 'kind'} {i}"}, {"is_rude": bool(i % 2)}) for i in range(20)
]


def shy(prompt):
    """Tells the two apart, but says no to both."""
    return 0.2 if '"rude' in prompt else 0.05


def test_a_cut_off_cures_a_flat_band_and_leaves_the_original_alone():
    judge = Scorer(shy)
    fitted = gate.calibrate(judge, EXAMPLES)
    assert [fitted.decide(judge, {"text": t}).value for t in ("rude", "kind")] == [True, False]
    assert gate.decide(judge, {"text": "rude"}).value is False
    assert "true when p > 0.103" in fitted.calibration.explain()
    assert fitted.calibrate(judge, EXAMPLES).calibration.features == fitted.calibration.features


@given(
    st.lists(st.floats(0.001, 0.999), min_size=2, max_size=30, unique_by=lambda p: round(p, 2)),
    st.data(),
)
def test_examples_that_a_cut_off_can_separate_are_separated(shares, data):
    shares = sorted({min(0.995, max(0.005, round(p, 2))) for p in shares})
    cut = data.draw(st.integers(1, len(shares) - 1))
    rows, right = [(p, 1 - p) for p in shares], [1] * cut + [0] * (len(shares) - cut)
    assert cutoffs.predict(rows, cutoffs.fit(rows, right)) == right


def test_labels_get_an_offset_each():
    levels = ["low", "mid", "high"]
    judge = Scorer(
        lambda p: {
            level: (5 if level == "mid" else 1) * (2 if f'"{level}' in p else 1) for level in levels
        }
    )
    picker = Picker(make_schema("S", {"level": {"options": levels}}), lambda s: s.level)
    items = [{"text": level} for level in levels]
    assert {d.value for d in picker.decide_many(judge, items)} == {"mid"}
    fitted = picker.calibrate(judge, [(item, {"level": item["text"]}) for item in items * 2])
    assert [d.value for d in fitted.decide_many(judge, items)] == levels


def test_the_best_wording_is_chosen_on_examples_it_was_not_fitted_to():
    judge = Scorer(lambda p: shy(p) if "Insult" in p else random.Random(p).uniform(0.1, 0.9))
    fitted = gate.calibrate(judge, EXAMPLES, wordings={"is_rude": ["Harsh?", "Insult in {text}?"]})
    fit = fitted.calibration.features["is_rude"]
    assert (fit.wording, fit.scores[fit.wording]) == ("Insult in {text}?", 1)
    assert fit.scores["Harsh?"] < 0.8
    assert fitted.decide(judge, {"text": "rude"}).value
    assert judge.prompts[-1].startswith('Insult in "rude"?')


def test_a_judge_without_probabilities_gets_demonstrations_and_says_so():
    def learns(prompt):
        is_taught = prompt.count("Text: ") > 1
        return json.dumps({"is_rude": is_taught and '"rude' in prompt.rpartition("Text: ")[2]})

    judge = Chat(learns)
    fitted = gate.calibrate(judge, EXAMPLES)
    assert all(len(set(own := re.findall("Text: .*", p))) == len(own) for p in judge.prompts)
    assert "demonstrations" in fitted.calibration.explain()
    fitted.decide(judge, {"text": "new"})
    answers = [m.text for m in judge.requests[-1]["messages"] if m.type == "ai"]
    assert answers == ['{"is_rude": false}', '{"is_rude": true}'] * 4


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_calibration_loads_and_knows_its_judge_and_its_question(tmp_path, encoding):
    path = tmp_path / "gate.json"
    gate.calibrate(Scorer(shy), EXAMPLES).calibration.save(path)
    path.write_text(path.read_text("utf-8"), encoding, newline="\r\n")
    loaded = Picker(gate.schema, all_pass, calibration=Calibration.load(path))
    assert loaded.decide(Scorer(shy), {"text": "rude"}).value
    with pytest.raises(ValueError, match="for scripted, not other"):
        loaded.decide(Scorer(shy, model_name="other"), {"text": "rude"})
    with pytest.raises(ValueError, match="is_rude has changed"):
        Picker(
            make_schema("Gate", {"is_rude": "Polite?"}), all_pass, calibration=loaded.calibration
        )


def test_bad_examples_and_a_dead_judge_are_named():
    with pytest.raises(ValueError, match="Example 0 labels 'rude'"):
        gate.calibrate(Scorer(shy), [({}, {"rude": True})])
    with pytest.raises(ValueError, match="'yes', not one of"):
        gate.calibrate(Scorer(shy), [({}, {"is_rude": "yes"})])
    with pytest.raises(Undecided, match="down"):
        gate.calibrate(Scorer(RuntimeError("down")), EXAMPLES)
    assert "same label" in gate.calibrate(Scorer(shy), EXAMPLES[::2]).calibration.explain()


def test_a_diagnosis_tells_a_flat_band_from_noise():
    names = ["good", "shy", "noisy", "stuck"]

    def reply(prompt):
        name = re.search(r"(\w+)\?", prompt)[1].lower()
        noise = random.Random(prompt).uniform(0.1, 0.9)
        return {"good": '"rude' in prompt, "shy": shy(prompt), "noisy": noise, "stuck": 0.9}[name]

    picker = Picker(make_schema("S", {name: {} for name in names}), all_pass)
    examples = [(inputs, dict.fromkeys(names, right["is_rude"])) for inputs, right in EXAMPLES]
    report = picker.diagnose(Scorer(reply), examples)
    assert (report.flat, report.no_signal) == (["shy", "stuck"], ["noisy", "stuck"])
    assert (report.features["shy"].auc, report.features["stuck"].auc) == (1, 0.5)
    assert [label.get_text() for label in report.plot().axes[0].get_yticklabels()] == names
    unlabelled = picker.diagnose(Scorer(reply), [inputs for inputs, _ in examples])
    assert (unlabelled.flat, unlabelled.no_signal) == (["shy", "stuck"], [])


class Blurb(BaseModel):
    on_brief: bool
    cliched: bool
    noise: bool
    tone: Literal["warm", "cold"]


def test_fitted_weights_are_small_whole_numbers_that_recover_the_taste():
    both = [True, False]
    rows = itertools.product(both, both, both, ["warm", "cold"])
    blurbs = [Blurb(**dict(zip(Blurb.model_fields, row, strict=True))) for row in rows]

    def taste(b):
        return 1.0 * b.on_brief - 0.4 * b.cliched + 0.2 * (b.tone == "warm")

    rated = fit_weights(ratings=[(b, 3 + taste(b)) for b in blurbs * 3])
    assert rated.weights == {
        "on_brief": 10,
        "cliched": -4,
        "noise": 0,
        "tone": {"warm": 2, "cold": 0},
    }
    pairs = [(a, b) for a in blurbs for b in blurbs if taste(a) > taste(b)]
    preferred = fit_weights(pairs=pairs)
    assert all(preferred(better) > preferred(worse) for better, worse in pairs)
    with pytest.raises(ValueError, match="No feature explains"):
        fit_weights(ratings=[(b, 3) for b in blurbs])


def test_labels_may_be_numpy_values():
    picker = Picker(make_schema("S", {"rude": "Rude?"}), all_pass)
    examples = [({"text": text}, {"rude": np.bool_(text < "c")}) for text in "abcd"]
    assert picker.calibrate(Scorer(0.6), examples).calibration
