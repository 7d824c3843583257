"""`gallery bench --tasks`"""

import json
from argparse import Namespace
from itertools import groupby
from pathlib import Path
from typing import Any

from gallery.bench import columns, datasets
from gallery.commands import lesson_bench
from gallery.commands.bench import FOR_TASK_FILES
from gallery.contest import Contest, Report, against, runs
from gallery.contest.lessons import comparison_of
from gallery.contest.report import FILES
from gallery.owning import Folder
from gallery.publishing import scoreboard
from gallery.suite import catalogue, runner
from gallery.suite.progress import console
from gallery.suite.reports import REPORTS, Outcome, write_reports
from pickers import SetupError
from pickers.clients import name_of

FALLEN, STOPPED = 1, 3
SETTINGS = (*FOR_TASK_FILES, "tasks", "split", "limit", "writer", "judge", "embedder", "jobs")


def act(args: Namespace) -> int:
    for notebook in (name for name in args.lessons if name.lower().endswith(".ipynb")):
        lesson_bench.require_shipped_code(*catalogue.find([notebook]))
    given = {name: getattr(args, name) for name in (*SETTINGS, "timeout", "scheduler")}
    given |= {"columns": args.columns and columns.parse(args.columns)}
    settings = {name: value for name, value in given.items() if value is not None}
    contest = Contest(*args.lessons, **settings, fresh=args.fresh and not args.estimate)
    field = contest.field
    if args.estimate:
        print(contest.estimate())
        return 0
    is_one_lesson = field.are_lessons and len({each.name for each in field.contestants}) == 1
    out = args.out or (None if is_one_lesson else Path("gallery-out"))
    earlier = _earlier(args.against, out, contest) if args.against else None
    if out:
        runner.prepare(out)
        Folder(out).require([*FILES, *([*REPORTS, *scoreboard.FILES] * field.are_lessons)])
    report = contest.run()
    if out and report.runs:
        console.print(f"Every run is in {report.save(out)}")
    if field.are_lessons and not report.stopped:
        _as_lessons(contest, report, out, as_json=args.json)
    change = against.compare_with(earlier, report.runs) if earlier and not report.stopped else None
    if change:
        (console.print if args.json else print)(f"{change}\n")
    if not args.json:
        print(report)
    elif report.stopped or not field.are_lessons:
        print(json.dumps(report._data()))
    if report.stopped:
        return STOPPED
    contest.forget()
    return FALLEN if change and change.fallen else 0


def _earlier(folder: Path, out: Path | None, contest: Contest) -> list[runs.Run]:
    if out and out.resolve() == folder.resolve():
        raise SetupError("This run would replace the one in --against. Name another --out.")
    earlier, field = runs.read(folder), contest.field
    planned = ((c.name, c.arm, task.question) for c in field.contestants for task in c.tasks)
    against.require_comparable(earlier, planned, field.scorer)
    return earlier


def _as_lessons(contest: Contest, report: Report, out: Path | None, *, as_json: bool) -> None:
    """Each lesson's table or line, and the files of a run on lessons' own tasks."""
    sources, rows, outcomes = contest.settings.files, [], []
    entered = groupby(contest.field.contestants, lambda each: (each.name, each.writer))
    for (name, writer), (first, *_) in entered:
        own = [run for run in report.runs if (run.name, run.writer) == (name, writer)]
        comparison = comparison_of(own, "Run live.")
        row: dict[str, Any] = comparison._data() | {
            "name": name,
            "dataset": datasets.name_of(sources),
            "writer": writer,
            "judge": name_of(first.models[1]),
            "ids": comparison.tasks,
            "models": sorted({call["model"] for run in own for call in run.model_calls}),
            "errors": list(dict.fromkeys(run.error for run in own if run.error))[:5],
            "tasks": ", ".join(sources),
            "table": comparison.explain(),
        }
        lesson_bench.show(row, as_json=as_json)
        calls, seconds = sum(run.calls for run in own), sum(run.seconds or 0 for run in own)
        rows.append(row)
        outcomes.append(
            Outcome(catalogue.find([name])[0].name, "passed", round(seconds, 1), calls, calls)
        )
    if out:
        write_reports(outcomes, "live", out)
    if out and len({row["name"] for row in rows}) == len(rows):
        scoreboard.write_results(rows, out)
