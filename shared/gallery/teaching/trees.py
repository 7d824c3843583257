"""The tree of a Tree of Thoughts or LATS run, as an outline: a row for each node, under its parent."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib.pyplot as plt

from gallery.teaching.style import BLUE, GREEN, GREY, ORANGE, RED, clipped, figure

FATES = {"kept": BLUE, "pruned": GREY, "merged": GREY, "rejected": RED}


class Row(NamedTuple):
    parent: int | None
    text: str
    note: str
    colour: str


def plot_thoughts(run: Mapping[str, Any]) -> None:
    """Every thought of a `tree_of_thoughts` run, with its value and its fate."""
    rows, path = [], run["thoughts"] or []
    for node in run["tree"]:
        is_won = bool(path) and node.thoughts == path[: len(node.thoughts)] and node.fate == "kept"
        note = f"{node.fate}, {node.value:.1f}" if node.fate in ("kept", "pruned") else node.fate
        text = node.thoughts[-1] if node.thoughts else str(run["task"])
        rows.append(Row(node.parent, text, note, GREEN if is_won else FATES[node.fate]))
    _outline(rows, "The tree of thoughts. Green leads to the answer")


def plot_search(run: Mapping[str, Any]) -> None:
    """Every node of a `lats` run: what its action led to, its value, visits and mean."""
    rows: list[Row] = []
    for node in run["nodes"]:
        reward = node.state.reward
        colour = BLUE if reward is None else GREEN if reward >= 1 else ORANGE
        first = f"value {node.value:.1f}" if reward is None else f"reward {reward:.1f}"
        text = str(run["task"]) if node.parent is None else node.state.text.split("\n")[0]
        note = f"{first}, visits {node.visits}, mean {node.mean:.2f}"
        rows.append(Row(node.parent, f"{len(rows)}: {text}", note, colour))
    _outline(rows, "What each action led to. Green succeeded, and orange ended in failure")


def _outline(rows: Sequence[Row], title: str) -> None:
    def walk(parent: int | None, depth: int) -> Iterator[tuple[int, int]]:
        for number in (n for n, row in enumerate(rows) if row.parent == parent):
            yield number, depth
            yield from walk(number, depth + 1)

    places = {number: (2.2 * depth, y) for y, (number, depth) in enumerate(walk(None, 0))}
    axes = figure(8, 0.6 + 0.24 * len(rows))
    for number, (x, y) in places.items():
        parent, text, note, colour = rows[number]
        if parent is not None:
            left, top = places[parent]
            axes.plot([left, left, x], [top, y, y], color="#cccccc", linewidth=1, zorder=1)
            axes.text(100, y, note, ha="right", va="center", fontsize=9, color=colour)
        axes.plot(x, y, "o", color=colour, markersize=6, zorder=2)
        room = int(1.1 * (94 - x) - len(note) * (parent is not None))
        shade = "#777777" if colour == GREY else "black"
        axes.text(x + 1.4, y, clipped(text, room), va="center", fontsize=9, color=shade)
    axes.set(xlim=(-1, 100), ylim=(len(rows) - 0.4, -0.6), title=title)
    axes.axis("off")
    plt.show()
