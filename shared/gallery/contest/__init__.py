"""Which architecture should I use, on my tasks, my tools and my model? See docs/choosing.md."""

from gallery.contest.contest import Contest, bench
from gallery.contest.report import Report
from gallery.contest.runs import Run

__all__ = ["Contest", "Report", "Run", "bench"]
