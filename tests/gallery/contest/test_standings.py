"""The last sentence, and how often chance alone can bring one about."""

import random
import re
from math import comb

import pytest

from gallery.bench import statistics
from gallery.contest import plot
from gallery.contest.standings import Standing, Standings
from pickers.intervals import wilson


def entry(label, right, n, tokens, **more):
    return Standing(label, [i < right for i in range(n)], tokens, **more)


def test_the_cheapest_that_is_not_shown_to_be_worse_is_chosen():
    field = Standings(
        [entry("dear", 28, 30, 900), entry("fair", 26, 30, 300), entry("poor", 8, 30, 50)]
    )
    assert field.verdict.startswith("Use fair: at 300 tokens a task against 900 tokens")
    assert [each.label for each in field.frontier] == ["poor", "fair", "dear"]
    rows = [line for line in plot.as_text(field).split("\n")[1:] if "|" in line]
    assert [rows[1].index("B"), rows[1].index("A"), rows[7].index("C")] == [23, 56, 9]


def test_money_ranks_only_when_every_price_is_known():
    def choice(money):
        rivals = [entry("a", 30, 30, 900, money=0.001), entry("b", 30, 30, 100, money=money)]
        return Standings([*rivals, entry("c", 0, 30, 500, money=0.002)]).choice.label

    assert (choice(0.01), choice(None)) == ("a", "b")


def test_a_coin_is_never_recommended():
    coin = entry("coin", 30, 30, 1, is_control=True)
    assert Standings([coin, entry("a", 29, 30, 900), entry("b", 2, 30, 5)]).choice.label == "a"


def test_equals_on_many_tasks_leave_the_cheaper():
    assert Standings([entry("a", 200, 400, 9), entry("b", 200, 400, 5)]).verdict.startswith("Use b")


def test_the_number_of_tasks_that_it_asks_for_would_do():
    rng = random.Random(0)
    few = Standings(
        [entry("a", 14, 20, 900), Standing("b", [2 <= i < 12 or i > 18 for i in range(20)], 5)]
    )
    assert few.verdict.startswith("20 tasks are too few")
    needed, shown = int(re.search(r"about (\d+)", few.verdict)[1]), 0
    for _ in range(200):
        tasks = [rng.randrange(20) for _ in range(needed)]
        again = [Standing(e.label, [e.correct[i] for i in tasks], e.tokens) for e in few.entries]
        shown += Standings(again).choice.label == "a"
    assert 0.7 < shown / 200 < 0.97


def test_the_sign_test_is_exact():
    assert statistics.sign_test(9, 3) == sum(comb(12, k) for k in range(4)) / 2**12
    assert statistics.sign_test(0, 0) == 1


@pytest.mark.parametrize("contestants", [2, 4, 8])
@pytest.mark.parametrize("tasks", [5, 30, 100])
@pytest.mark.parametrize("kind", ["independent", "some tasks are hard", "one is right on each"])
def test_equals_get_a_false_winner_at_most_one_time_in_twenty(contestants, tasks, kind):
    rng, trials = random.Random(1), 400

    def outcomes():
        if kind == "one is right on each":
            lucky = rng.randrange(contestants)
            return [each == lucky for each in range(contestants)]
        chance = 0.5 if kind == "independent" else rng.random()
        return [rng.random() < chance for _ in range(contestants)]

    def has_a_winner():
        columns = zip(*(outcomes() for _ in range(tasks)), strict=True)
        field = Standings([Standing(str(n), each, 1) for n, each in enumerate(columns)])
        return any(map(field.is_worse, field.entries))

    low, _ = wilson(sum(has_a_winner() for _ in range(trials)), trials)
    assert low <= statistics.ALPHA


@pytest.mark.parametrize("tasks", [4, 6, 9, 17, 30, 61])
def test_for_two_equals_that_always_differ_the_exact_chance_is_within_the_bound(tasks):
    def has_a_winner(right):
        first = [n < right for n in range(tasks)]
        field = Standings([Standing("a", first, 1), Standing("b", [not x for x in first], 1)])
        return any(map(field.is_worse, field.entries))

    ways = sum(comb(tasks, right) for right in range(tasks + 1) if has_a_winner(right))
    assert ways / 2**tasks <= statistics.ALPHA
