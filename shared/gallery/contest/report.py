"""The answer: a table, a plot and a sentence, for a terminal, a notebook or a folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from gallery.contest import page, plot, prices, runs
from gallery.contest.against import Change, compare_with
from gallery.contest.runs import Run
from gallery.contest.standings import Standing, Standings, standings_of
from gallery.owning import Folder
from pickers import SetupError
from pickers.display import Table, Tabular, cell

PAGE = "report.html"
FILES = (PAGE, runs.FILE)


@dataclass(frozen=True, repr=False)
class Report(Tabular):
    """`stopped` says why runs are missing, if any are. Then there is no verdict."""

    runs: Sequence[Run]
    contestants: Sequence[str]
    scorer: str
    is_model_judged: bool = False
    left_out: Mapping[str, Sequence[str]] = field(default_factory=dict)
    stopped: str | None = None

    @cached_property
    def standings(self) -> Standings | None:
        return standings_of(self.runs, self.contestants)

    @property
    def choice(self) -> str | None:
        """The contestant to use. None if the tasks were too few to tell."""
        is_told = self.standings and self.standings.can_tell and not self.stopped
        return self.standings.choice.label if self.standings and is_told else None

    @property
    def verdict(self) -> str:
        if self.stopped:
            return f"There is no verdict, since {self.stopped}: run it again to go on."
        return (
            self.standings.verdict if self.standings else "No task was scored for every contestant."
        )

    def differences(self, first: str, second: str) -> Table:
        """The tasks that just one of the two got right."""
        ours, theirs = self._runs_of(first), self._runs_of(second)
        pairs = [(run, theirs[task]) for task, run in ours.items() if task in theirs]
        rows = [
            [a.task, a.question, *(f"{r.outcome}: {r.answer or r.reason}" for r in (a, b))]
            for a, b in pairs
            if a.correct != b.correct
        ]
        shown = [[runs.clipped(text, 120) for text in row] for row in rows]
        return Table(
            ["task", "question", first, second],
            shown,
            f"They differ on {len(rows)} of {len(pairs)}",
        )

    def misses(self, contestant: str) -> Table:
        """The tasks that a contestant did not get right, with what code can tell of why."""
        missed = [run for run in self._runs_of(contestant).values() if not run.correct]
        rows = [
            [r.task, r.question, " or ".join(r.expected or []), r.answer or "", r.reason]
            for r in missed
        ]
        shown = [[runs.clipped(text, 120) for text in row] for row in rows]
        return Table(
            ["task", "question", "expected", "answer", "why"],
            shown,
            f"{contestant} missed {len(rows)}",
        )

    def against(self, earlier: "str | Path | Report") -> Change:
        """How each contestant has moved since an earlier report, or the folder that it was saved in."""
        return compare_with(
            earlier.runs if isinstance(earlier, Report) else runs.read(earlier), self.runs
        )

    def save(self, folder: str | Path) -> Path:
        """Writes `report.html` and `runs.jsonl`, and gives the page's path."""
        root = Path(folder).expanduser()
        whole = page.render(
            self._table(), self._picture(), self.verdict, self.runs, self.contestants
        )
        if self.stopped and (root / runs.FILE).exists():  # half a run does not replace a whole one
            root /= "partial"
        Folder(root).put(
            {PAGE: whole.encode(errors="replace"), runs.FILE: runs.as_lines(self.runs)}
        )
        return root / PAGE

    def explain(self) -> str:
        table = self._table()
        figures = repr(Table(table.headers, table.rows, table.title)) if table.rows else ""
        picture = plot.as_text(self.standings) if self.standings else ""
        return "\n\n".join(filter(None, [figures, picture, cell(table.note), cell(self.verdict)]))

    def _repr_html_(self) -> str:
        verdict = Table([], [], self.verdict)._repr_html_().partition("\n")[0]
        return "\n".join([self._table()._repr_html_(), self._picture(), verdict])

    def _picture(self) -> str:
        return plot.as_svg(self.standings) if self.standings else ""

    def _runs_of(self, contestant: str) -> dict[str, Run]:
        if contestant not in self.contestants:
            raise SetupError(
                f"There is no contestant {contestant!r}. They are {', '.join(self.contestants)}."
            )
        return {run.task: run for run in self.runs if run.contestant == contestant}

    def _table(self) -> Table:
        if not (standings := self.standings):
            return Table([], [])
        rows = [_row(standings, entry) for entry in standings.entries]
        headers = [name for name in rows[0] if any(row[name] for row in rows)]
        judged = ", which is model-judged" * self.is_model_judged
        scorer = "each lesson" if self.scorer == "lesson" else self.scorer
        title = f"{standings.n} tasks, scored by {scorer}{judged}"
        notes = [
            "Intervals are 95%. Gaps are paired, and allow for the number of contestants.",
            "Costs are for a task.",
        ]
        if unscored := len({run.task for run in self.runs}) - standings.n:
            notes.append(
                f"{unscored} other tasks lack a score for some contestant, and are left out."
            )
        notes += [
            f"Left out, as each {why}: {', '.join(names)}." for why, names in self.left_out.items()
        ]
        return Table(
            headers, [[row[name] for name in headers] for row in rows], title, " ".join(notes)
        )

    def _data(self) -> dict[str, Any]:
        """The line that `--json` prints."""
        standings, entries = self.standings, {}
        for each in standings.entries if standings else []:
            assert standings
            names = ("accuracy", "interval", "outcomes", "tokens", "money", "seconds")
            entries[each.label] = {name: getattr(each, name) for name in names}
            entries[each.label] |= {
                "gap": standings.gaps[each],
                "is_worse": standings.is_worse(each),
            }
        return {
            "version": 1,
            "n": standings.n if standings else 0,
            **{
                name: getattr(self, name)
                for name in ("scorer", "is_model_judged", "choice", "verdict", "stopped")
            },
            "contestants": entries,
            "left_out": self.left_out,
        }


def _row(standings: Standings, entry: Standing) -> dict[str, str]:
    low, high = (f"{100 * x:.{int(0 < abs(x) < 0.01)}f}" for x in standings.gaps[entry])
    gap = f"{100 * (standings.best.accuracy - entry.accuracy):.0f} ({low} to {high})"
    counts: Mapping[str, int] = entry.outcomes or {}
    is_billed = any(each.money != 0 for each in standings.entries)
    return {
        " ": plot.letter(standings, entry),
        "contestant": entry.label,
        **{name: str(counts.get(name, 0)) for name in ("right", "wrong", "abstained", "failed")},
        "accuracy": "{:.0%} ({:.0%} to {:.0%})".format(entry.accuracy, *entry.interval),
        "mean score": "" if entry.score is None else f"{entry.score:.2f}",
        "points behind": ""
        if entry is standings.best
        else gap + ", worse" * standings.is_worse(entry),
        "tokens": "unknown" if entry.tokens is None else f"{entry.tokens:,.0f}",
        "money": prices.dollars(entry.money) if is_billed else "",
        "seconds": "" if entry.seconds is None else f"{entry.seconds:.1f}",
    }
