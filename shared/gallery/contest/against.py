"""Whether a contestant has got worse since an earlier run, by more than chance."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from gallery.bench import statistics
from gallery.contest.runs import Run
from pickers import SetupError
from pickers.display import Table, Tabular

Scores = dict[tuple[Any, ...], bool]


@dataclass(frozen=True, repr=False)
class Change(Tabular):
    """`fallen` names the contestants whose fall is real."""

    rows: Sequence[Sequence[Any]]
    fallen: Sequence[str]
    unmatched: Sequence[str]

    def _table(self) -> Table:
        title = f"A real fall: {', '.join(self.fallen)}" if self.fallen else "No real fall"
        note = f"Not in both runs: {', '.join(self.unmatched)}." if self.unmatched else ""
        return Table(
            ["contestant", "tasks", "before", "now", "gained", "lost", "p"], self.rows, title, note
        )


def compare_with(earlier: Sequence[Run], now: Sequence[Run]) -> Change:
    """Tasks are matched by their question and answers, so rows may be added or moved."""
    require_comparable(
        earlier, {(r.name, r.arm, r.question) for r in now}, now[0].scorer if now else ""
    )
    before, after = _by_contestant(earlier), _by_contestant(now)
    pairs, rows, fallen = {}, [], []
    for key in after:
        alike = [[other for other in side if other[:2] == key[:2]] for side in (before, after)]
        # With one writer on each side, a change of model is what is being tested.
        old = key if key in before else alike[0][0] if list(map(len, alike)) == [1, 1] else None
        if old and (shared := [task for task in after[key][1] if task in before[old][1]]):
            pairs[key] = (
                old,
                [after[key][1][t] for t in shared],
                [before[old][1][t] for t in shared],
            )
    if not pairs:
        raise SetupError(
            "--against has no run with the same contestant, writer, question and answers."
        )
    for key, (_, new, old_scores) in pairs.items():
        gained, lost = statistics.disagreements(new, old_scores)
        chance = statistics.sign_test(lost, gained)
        rows.append(
            [after[key][0], len(new), sum(old_scores), sum(new), gained, lost, f"{chance:.2g}"]
        )
        fallen += [after[key][0]] * (chance <= statistics.ALPHA / len(pairs))
    unmatched = [label for key, (label, _) in after.items() if key not in pairs]
    unmatched += [
        label for key, (label, _) in before.items() if key not in {p[0] for p in pairs.values()}
    ]
    return Change(rows, fallen, unmatched)


def require_comparable(
    earlier: Sequence[Run], planned: Iterable[tuple[str, str, str]], scorer: str
) -> None:
    """`planned` has the name, the arm and the question of each run."""
    if not {(run.name, run.arm, run.question) for run in earlier} & set(planned):
        raise SetupError("--against has no contestant and task in common with this run.")
    if earlier[0].scorer != scorer:
        raise SetupError(
            f"--against was scored by {earlier[0].scorer}, and this run is by {scorer}."
        )


def _by_contestant(runs: Sequence[Run]) -> dict[tuple[Any, ...], tuple[str, Scores]]:
    labels, scores, seen = {}, defaultdict[tuple[Any, ...], Scores](dict), Counter[Any]()
    for run in runs:
        key, task = (run.name, run.arm, run.writer), (run.question, *sorted(run.expected or []))
        labels[key] = run.contestant
        seen[key, task] += 1
        if run.correct is not None:
            scores[key][seen[key, task], *task] = run.correct
    return {key: (label, scores[key]) for key, label in labels.items()}
