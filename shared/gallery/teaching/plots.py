"""The plots that lessons share: of arms, of their budgets, and of features."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.ticker import PercentFormatter

from gallery.experiments import Comparison
from gallery.teaching.style import BLUE, GREY, ORANGE, figure
from pickers import Decision

# No green or red, which would say that an option is good or bad.
SHADES = [BLUE, "#8064a2", "#2a8c82", "#a0724a", "#b8609a", "#44546a"]


def plot_comparison(comparison: Comparison[Any]) -> None:
    """Each arm's accuracy, with its interval, beside what it cost."""
    plot_arms(comparison._data())


def plot_arms(row: Mapping[str, Any]) -> None:
    """The same, from a line of `gallery bench --json`."""
    arms = row["arms"]
    accuracy, cost = figure(8, 1.1 + 0.42 * len(arms), ncols=2, sharey=True, width_ratios=[2, 1])
    for name, arm in arms.items():
        colour = {"architecture": BLUE, "baseline": ORANGE}.get(name, GREY)
        label = name.replace("_", " ") + " (rival)" * (name == row.get("rival"))
        accuracy.plot(arm["interval"], [label, label], color=colour, linewidth=2)
        accuracy.plot(arm["accuracy"], label, "o", color=colour, markersize=8, clip_on=False)
        above = {"xytext": (0, 6), "textcoords": "offset points", "ha": "center", "fontsize": 9}
        accuracy.annotate(f"{arm['accuracy']:.0%}", (arm["accuracy"], label), **above)
        cost.bar_label(cost.barh(label, arm["tokens"], 0.5, color=colour), fmt="{:,.0f}", padding=3)
    title = f"Right answers on {row['n']} tasks, with 95% intervals"
    accuracy.set(xlim=(0, 1), ylim=(len(arms) - 0.5, -0.7), title=title)
    accuracy.xaxis.set_major_formatter(PercentFormatter(1))
    cost.set(title="Tokens a task", xticks=[], xmargin=0.3)
    cost.spines["bottom"].set_visible(False)
    plt.show()


def plot_budget(source: Mapping[str, Any] | Comparison[Any]) -> None:
    """Accuracy against tokens, from a result or a comparison. An arm with stages is a curve."""
    row = source._data() if isinstance(source, Comparison) else source
    axes, others = figure(7, 3.2), cycle([GREY, *SHADES[1:]])
    for name, arm in row["arms"].items():
        metrics, is_rival = arm.get("metrics", {}), name == row.get("rival")
        stages = [key.removeprefix("right_") for key in metrics if key.startswith("right_")]
        points = [(arm["tokens"] - metrics[f"unspent_{n}"], metrics[f"right_{n}"]) for n in stages]
        spent, right = zip(*points or [(arm["tokens"], arm["accuracy"])], strict=True)
        colour = {"architecture": BLUE, "baseline": ORANGE}.get(name) or next(others)
        style = "s" if name == "baseline" else "o--" if is_rival else "o-" if points else "o"
        label = name.replace("_", " ") + " (rival)" * is_rival
        axes.plot(spent, right, style, color=colour, label=label, clip_on=False)
    axes.set(xlabel="tokens a task, read and written", ylabel="right", xlim=0, ylim=(0, 1))
    axes.set_title(f"What the tokens buy, on {row['n']} tasks")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    plt.show()


def _beside(texts: list[str]) -> str:
    """The options too narrow to be named on their bar, in their order along it."""
    if sum(map(len, texts)) < 24:
        return ", ".join(texts)
    half = (len(texts) + 1) // 2
    return "\n".join(filter(None, [", ".join(texts[:half]), ", ".join(texts[half:])]))


def plot_features(decisions: Iterable[Decision[Any]]) -> None:
    """How each feature with options came out. A bar of one colour never told candidates apart."""
    counts: dict[str, Counter[Any]] = defaultdict(Counter)
    for decision in decisions:
        for name, reading in decision.readings.items():
            if reading.options and reading.source != "skipped" and decision.picker != "choose":
                label = name + " (measured)" * (reading.source == "measured")
                counts[label].update(dict.fromkeys(reading.options, 0))
                counts[label][reading.value] += 1
    axes = figure(8, 0.9 + 0.42 * len(counts))
    for label, seen in counts.items():
        left, narrow = 0.0, []
        following = [*list(seen.values())[1:], 0]
        for shade, (option, count), after in zip(cycle(SHADES), seen.items(), following):
            share, text = count / seen.total(), f"{option}: {count}"
            colour = GREY if option is False else BLUE if option is True else shade
            axes.barh(label, share, 0.7, left=left, color=colour, edgecolor="white")
            if len(text) < share * 55:
                centred = {"ha": "center", "va": "center", "color": "white", "fontsize": 9}
                axes.text(left + share / 2, label, text, **centred)
            elif count and len(text) + 8 < after / seen.total() * 27:  # room on the next bar
                axes.text(left + share, label, f" ← {text}", va="center", color="white", fontsize=8)
            else:
                narrow.append(text)
            left += share
        axes.text(1.01, label, _beside(narrow), va="center", fontsize=8, color="#444444")
    axes.set(xlim=(0, 1), title="How each feature came out")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.invert_yaxis()
    plt.show()
