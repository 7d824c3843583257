"""The deterministic picker

Exported from notebooks/00_deterministic_picker.ipynb. Make changes there.
"""

from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import Annotated, Any

from pydantic import BaseModel

from gallery.experiments import Arm, Experiment, Result
from gallery.models import Models
from gallery.worlds.shop.shortlists import Shortlist, is_best, shortlists
from pickers import Ask, Choice, Decision, Judge, Measured, Picker, all_pass

__all__ = ["EXPERIMENT"]

PRACTICE = shortlists(seed=1, n=20)


def affordable(price: int, budget: int) -> bool:
    return price <= budget


class Budget(BaseModel):
    within_budget: Annotated[bool, Measured(affordable)]


price_check = Picker(Budget, lambda features: features.within_budget)


def prices(task: Shortlist) -> list[dict[str, int]]:
    return [{"price": listing.price, "budget": task.budget} for listing in task.listings]


TUNED_QUESTION = (
    "How strongly does the premise entail the hypothesis, "
    "from 1 (contradicts it) to 5 (entails it)?"
)
scorer = Picker(Budget, all_pass, shadow=TUNED_QUESTION)


def claims(task: Shortlist) -> list[dict[str, str]]:
    wish = f"It {task.wish}."
    return [{"premise": listing.description, "hypothesis": wish} for listing in task.listings]


JUDGED = ("meets_first", "meets_second", "meets_third")


def candidates(task: Shortlist) -> list[dict[str, str]]:
    first, second, third = (f"It {need}." for need in task.needs)
    needs = {"first_need": first, "second_need": second, "third_need": third}
    return [{"listing": listing.description, **needs} for listing in task.listings]


def pick(picker: Picker[Any], judge: Judge, task: Shortlist) -> Choice[Any]:
    return picker.pick(judge, candidates(task), context=prices(task))


def about(need: str) -> Ask:
    return Ask("{listing}\nBased on the paragraph above can we conclude that {" + need + "}?")


class Fit(BaseModel):
    meets_first: Annotated[bool, about("first_need")]
    meets_second: Annotated[bool, about("second_need")]
    meets_third: Annotated[bool, about("third_need")]
    within_budget: Annotated[bool, Measured(affordable)]


def merit(fit: Fit) -> int:
    if not fit.within_budget:
        return 0
    return 1 + fit.meets_first + fit.meets_second + fit.meets_third


raw = Picker(Fit, merit)


def labelled(tasks: Sequence[Shortlist]) -> list[tuple[dict[str, str], dict[str, bool]]]:
    return [
        (inputs, dict(zip(JUDGED, meets, strict=True)))
        for task in tasks
        for inputs, meets in zip(candidates(task), task.meets, strict=True)
    ]


def result_of(choice: Choice[Any]) -> Result:
    if reasons := [decision.reason for decision in choice.decisions if not decision.ok]:
        return {"answer": None, "status": "failed", "error": reasons[0]}
    return {
        "answer": choice.winner,
        "status": "done",
        "decisions": choice.decisions,
        "tied": bool(choice.tied),
        "by_order": choice.settled_by == "order",
    }


def by_features(picker: Picker[Fit], task: Shortlist, judge: Judge) -> Result:
    return result_of(pick(picker, judge, task))


def by_price(task: Shortlist, judge: Judge) -> Result:
    return result_of(price_check.pick(None, prices(task)))


def highest(decisions: Sequence[Decision[Budget]], scores: Sequence[float | None]) -> Result:
    """The first of the affordable listings with the top score."""
    known = [score for score in scores if score is not None]
    if len(known) < len(scores):
        return {"answer": None, "status": "failed", "error": "The judge gave no score."}
    merits = [score if d.value else 0 for d, score in zip(decisions, known, strict=True)]
    tied = merits.count(max(merits)) > 1
    found = {"answer": merits.index(max(merits)), "status": "done", "decisions": decisions}
    return found | {"tied": tied, "by_order": tied}


def by_score(task: Shortlist, judge: Judge) -> Result:
    decisions = scorer.decide_many(judge, claims(task), context=prices(task))
    return highest(decisions, [decision.shadow for decision in decisions])


def by_weighted_score(task: Shortlist, judge: Judge) -> Result:
    decisions = scorer.decide_many(judge, claims(task), context=prices(task))
    if any(decision.shadow_weighted for decision in decisions):
        return highest(decisions, [decision.shadow_weighted for decision in decisions])
    sampler = Picker(Budget, all_pass, shadow=TUNED_QUESTION, temperature=1.0)
    rounds = [
        sampler.decide_many(judge, claims(task), context=prices(task), sample=i) for i in range(5)
    ]
    samples = [[d.shadow for d in repeats if d.shadow] for repeats in zip(*rounds, strict=True)]
    return highest(decisions, [fmean(scores) if scores else None for scores in samples])


class Whole(BaseModel):
    meets_all: Annotated[
        bool, Ask("{premise}\nBased on the paragraph above can we conclude that {hypothesis}?")
    ]
    within_budget: Annotated[bool, Measured(affordable)]


def by_one_question(task: Shortlist, judge: Judge) -> Result:
    picker = Picker(Whole, lambda whole: 1 + whole.meets_all if whole.within_budget else 0)
    return result_of(picker.pick(judge, claims(task), context=prices(task)))


def arms(models: Models) -> dict[str, Arm[Shortlist]]:
    return {
        "architecture": partial(
            by_features, raw.calibrate(models.judge, labelled(PRACTICE), cautious=False)
        ),
        "baseline": by_score,
        "weighted_score": by_weighted_score,
        "one_question": by_one_question,
        "raw_features": partial(by_features, raw),
        "measured_only": by_price,
    }


EXPERIMENT = Experiment(
    tasks=shortlists,
    arms=arms,
    check=lambda task, result: is_best(task, result["answer"]),
    coin_flip=JUDGED,
)
