"""Planning: write every step first, and revise on bad news

Exported from notebooks/04_planning.ipynb. Make changes there.
"""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any

from langchain_core.language_models import BaseChatModel
from pydantic import BaseModel

from gallery.architectures.planning import (
    OUTLOOK,
    Done,
    Step,
    build,
    plan_prompt,
    replan_prompt,
)
from gallery.experiments import Arm, Experiment, Result
from gallery.models import Models
from gallery.worlds.shop.baskets import Order, Till, is_filled, orders
from pickers import Judge, Measured, Picker

__all__ = ["EXPERIMENT"]


def shopping(first: str, second: str) -> list[str]:
    return [
        f'check("{first}")',
        f'add("{first}")',
        f'check("{second}")',
        f'add("{second}")',
        "pay(...)",
    ]


ASKED = "Get me the {} and the {}. If one is gone, I will take what you suggest."
PAIRS = [("Oakes kettle", "Pim rug"), ("Tarn mug", "Vale clock"), ("Wren desk", "Ives stool")]
PLANS = [(plan_prompt(ASKED.format(*pair)), "\n".join(shopping(*pair))) for pair in PAIRS]

ASSUMES = {"add": "The {product} is in stock."}


def calibrated(judge: BaseChatModel) -> Picker[Any]:
    examples = [
        (
            {"result": note, "assumption": ASSUMES["add"].format(product=product)},
            {"holds": product not in order.sold_out},
        )
        for order in orders(seed=2, n=24)
        for product, note in order.notes.items()
        if product in order.request
    ]
    return OUTLOOK.calibrate(judge, examples, cautious=False)


def example(pair: tuple[str, str], which: int, news: str, other: str) -> tuple[str, str]:
    """A replanning prompt just after the check of `pair[which]`, and the reply to it."""
    product, note = pair[which], f"The {pair[which]} {news}. Try the {other} too."
    done = [
        Done(Step("check", {"product": pair[0]}), f"The {pair[0]} is here. Try the Ash vase too."),
        Done(Step("add", {"product": pair[0]}), "Added to basket number 5120."),
    ][: 2 * which]
    done.append(Done(Step("check", {"product": product}), note))
    rest = shopping(*pair)[len(done) :]
    reply = "\n".join(rest).replace(product, other)
    return replan_prompt(ASKED.format(*pair), done, rest), reply


REPLANS = [
    example(PAIRS[0], 0, "is out of stock", "Rook kettle"),
    example(PAIRS[1], 1, "is not made any more", "Sedge clock"),
    example(PAIRS[2], 0, "cannot be had", "Yarrow desk"),
]


def fill(models: Models, order: Order, judge: Judge, **changes: Any) -> Result:
    """One order, from a fresh till."""
    till = Till(order)
    options: dict[str, Any] = {"assumes": ASSUMES, "plans": PLANS, "replans": REPLANS, **changes}
    graph = build(
        models.writer, judge, tools=till.tools, reader=models.judge, max_tokens=96, **options
    )
    return {**graph.invoke({"task": order.request}), "paid": till.paid}


BAD_NEWS = re.compile(r"\b(out|no|not|none|gone|empty|unavailable|discontinued)\b")


def without_judge(rule: Callable[[str], bool]) -> Picker[Any]:
    class Rule(BaseModel):
        holds: Annotated[bool, Measured(lambda result, ok: ok and rule(result))]

    return Picker(Rule, lambda features: features.holds)


def arms(models: Models) -> Mapping[str, Arm[Order]]:
    arm = partial(fill, models)
    return {
        "architecture": partial(arm, picker=calibrated(models.judge)),
        "baseline": partial(arm, picker=without_judge(lambda _: True)),
        "keywords": partial(arm, picker=without_judge(lambda note: not BAD_NEWS.search(note))),
    }


EXPERIMENT = Experiment(
    tasks=orders,
    arms=arms,
    check=lambda order, result: is_filled(order, result["paid"]),
    coin_flip=("holds",),
)
