from gallery.architectures.reflexion import build
from gallery.bench.curves import curve, in_stages, resample, tokens
from gallery.models import write
from scripted import Chat


def test_a_stage_is_what_a_run_with_that_budget_gives():
    def graph(trials):
        model = Chat(["no", "Think.", "nay", "Think again.", "yes"])
        return build(model=model, checker=lambda _, a: {"is yes": a == "yes"}, max_steps=trials)

    shorter = [graph(n).invoke({"task": "Say it."}) for n in (1, 2, 3)]
    stages = in_stages(graph(5), "Say it.", after="evaluate")["stages"]
    assert stages == [(run["answer"], tokens(run["usage"])) for run in shorter]


def test_resampling_stops_at_the_first_pass_and_pays_for_a_blank():
    model = Chat(["no", "", "yes", "never"])
    result = resample(lambda n: write(model, "Say it."), lambda answer: answer == "yes", 9)
    assert (result["status"], result["stages"]) == ("done", [("no", 3), ("no", 6), ("yes", 9)])


def test_a_short_run_stays_at_its_last_stage():
    metrics = curve({"stages": [("no", 3), ("yes", 10)]}, lambda answer: answer == "yes", 3)
    assert [metrics[f"right_{n}"] for n in (1, 2, 3)] == [False, True, True]
    assert [metrics[f"unspent_{n}"] for n in (1, 2, 3)] == [7, 0, 0]
