"""One look for every picture. The colours are Okabe and Ito's, which colour-blind readers can tell apart."""

from typing import Any

import matplotlib.pyplot as plt
from cycler import cycler

BLUE, ORANGE, GREEN, RED, GREY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#999999"
PALETTE = [BLUE, ORANGE, GREEN, "#cc79a7", "#56b4e9", RED, GREY]


def figure(width: float = 7, height: float = 3, **layout: Any) -> Any:
    """The axes of a new figure, sized in inches. `layout` goes to `plt.subplots`."""
    plt.rcParams.update(
        {
            "axes.prop_cycle": cycler(color=PALETTE),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlelocation": "left",
            "axes.titlesize": 11,
            "figure.facecolor": "white",
            "legend.frameon": False,
            "text.parse_math": False,  # a model's "$5 or $6" is text, not a formula
        }
    )
    return plt.subplots(figsize=(width, height), dpi=100, layout="constrained", **layout)[1]


def clipped(text: str, length: int) -> str:
    """On one line, of at most this length."""
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[: length - 1]}…"
