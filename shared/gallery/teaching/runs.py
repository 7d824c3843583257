"""Pictures of one run: of a debate, of Self-RAG, of revisions, and of trials. Each takes your own runs."""

import difflib
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import matplotlib.pyplot as plt

from gallery.steps.answers import gist
from gallery.teaching.style import BLUE, GREEN, GREY, ORANGE, RED, clipped, figure

Run = Mapping[str, Any]
LINE = 92  # characters of 9-point monospace across a picture


def _tag(axes: Any, x: float, y: float, text: str, colour: str) -> None:
    box = {"boxstyle": "round,pad=0.35", "facecolor": colour, "linewidth": 0}
    axes.text(x, y, text, ha="center", va="center", color="white", fontsize=9, bbox=box)


def plot_debate(run: Run) -> None:
    """Each agent's answer in each round of a `debate` run."""
    rounds, winner = run["ballots"] or [[None]], gist(run["answer"])
    axes = figure(min(8, 2.5 + 2 * len(rounds)), 1.2 + 0.5 * len(rounds[0]))
    for agent, answers in enumerate(zip(*rounds, strict=True)):
        for x, answer in enumerate(answers):
            colour = GREY if answer is None else BLUE if gist(answer) == winner else ORANGE
            _tag(axes, x, agent, clipped(answer or "no answer", 16), colour)
        for x, (before, after) in enumerate(pairwise(map(gist, answers))):
            said = "holds" if before == after else "changes"
            axes.plot([x, x + 1], [agent] * 2, "-" if before == after else ":", color=GREY)
            axes.text(x + 0.5, agent - 0.1, said, ha="center", fontsize=9)
    axes.set_xticks(range(len(rounds)), [f"round {n + 1}" for n in range(len(rounds))])
    axes.set_yticks(range(len(rounds[0])), [f"agent {n + 1}" for n in range(len(rounds[0]))])
    axes.set(xlim=(-0.4, len(rounds) - 0.6), ylim=(len(rounds[0]) - 0.5, -0.6))
    axes.set_title("Who said what. Blue is the answer that won")
    plt.show()


def plot_passages(run: Run) -> None:
    """Each passage of a `self_rag` run, the sentence written from it, and its reflection tokens."""
    judged = {
        (d.inputs["passage"], d.inputs["answer"]): d
        for d in run["decisions"]
        if "passage" in d.inputs
    }
    kept = list(zip(run["sources"], run["sentences"], strict=True))
    axes = figure(8, 0.6 + 0.8 * len(run["drafts"]))
    for y, draft in enumerate(run["drafts"]):
        passage, is_kept = draft.source.page_content, (draft.source, draft.text) in kept
        axes.text(0, y, clipped(passage, 112), fontsize=9, color="#666666")
        weight = "bold" if is_kept else "normal"
        axes.text(0, y + 0.25, clipped(draft.text or "(declined)", 96), fontsize=9, weight=weight)
        if (decision := judged.get((passage, draft.text))) is None or not decision.ok:
            continue
        for x, (name, reading) in enumerate(decision.readings.items()):
            shades = {0: BLUE, len(reading.options) - 1: RED}
            place = reading.options.index(reading.value) if reading.options else 0
            _tag(
                axes,
                0.11 + 0.23 * x,
                y + 0.5,
                f"{name}: {reading.value}",
                shades.get(place, ORANGE),
            )
        verdict = f"score {decision.value:g}" + ", kept" * is_kept
        axes.text(1, y + 0.5, verdict, ha="right", va="center", fontsize=9, weight=weight)
    axes.set(xlim=(0, 1), ylim=(len(run["drafts"]) - 0.2, -0.3))
    axes.set_title("Each passage, its draft, and its reflection tokens")
    axes.axis("off")
    plt.show()


def plot_revision(before: str, after: str, title: str = "The revision") -> None:
    """Two texts as one: what was taken out is red and [-marked-], and what came in is green."""
    old, new, pieces = before.split(), after.split(), []
    for kind, i, j, k, m in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if kind != "equal" and (gone := " ".join(old[i:j])):
            pieces += [(word, RED) for word in f"[-{gone}-]".split()]
        pieces += [(word, "black" if kind == "equal" else GREEN) for word in new[k:m]]
    placed, x, y = [], 0, 0
    for word, colour in pieces:
        if x and x + len(word) > LINE:
            x, y = 0, y + 1
        placed.append((x, y, word[:LINE], colour))
        x += len(word) + 1
    axes = figure(7.2, 0.7 + 0.21 * (y + 1))
    for x, row, word, colour in placed:
        weight = "bold" if colour == GREEN else "normal"
        axes.text(x, row, word, color=colour, family="monospace", fontsize=9, weight=weight)
    axes.set(xlim=(0, LINE + 1), ylim=(y + 0.5, -1), title=title)
    axes.axis("off")
    plt.show()


def plot_trials(run: Run) -> None:
    """Each trial of a `reflexion` run: what the checker said, and the lesson drawn from it."""
    trials, lessons = run["trials"], [*run["lessons"], ""]
    axes = figure(8, 0.6 + 0.6 * len(trials))
    for y, (trial, lesson) in enumerate(zip(trials, lessons, strict=False)):
        _tag(axes, 0.04, y, f"trial {y + 1}", GREEN if trial.score == 1 else ORANGE)
        axes.text(0.1, y, clipped(trial.feedback, 100), va="center", fontsize=9)
        if lesson:
            axes.text(
                0.1, y + 0.4, clipped(f"→ {lesson}", 104), va="center", fontsize=9, color=BLUE
            )
    axes.set(xlim=(0, 1), ylim=(len(trials) - 0.3, -0.5))
    axes.set_title("What the checker said of each trial, and the lesson drawn from it")
    axes.axis("off")
    plt.show()
