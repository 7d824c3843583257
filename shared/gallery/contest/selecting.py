"""The tasks that a run takes from its files: all of them, a split, or those of a committed result."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gallery.bench import datasets, results, splits
from gallery.bench.tasks import Task, load_tasks, tasks_of
from gallery.contest.settings import Settings
from pickers import SetupError


def path_of(source: str) -> Path:
    return datasets.fetch(source) if datasets.is_name(source) else Path(source).expanduser()


def choose(
    tasks: Sequence[Any],
    sources: Sequence[str],
    split: str | None,
    limit: int | None,
    *,
    size: int | None = None,
    rows: Callable[[], list[results.Row]] = list,
) -> list[Any]:
    """`size` tasks are reported on. A set that is given by name has the ids of its result in `rows`."""
    named = [source for source in sources if datasets.is_name(source)]
    part = split or ("report" if named else None)
    if part is None:
        return list(tasks[:limit])
    if not all(hasattr(task, "id") for task in tasks):
        raise SetupError("These tasks have no ids, so they cannot be split.")
    reported = [row["ids"] for row in rows() if row["dataset"] in named]
    if not reported:
        chosen = splits.split(tasks, part)[: limit or (size if part == "report" else None)]
    elif part == "report":
        by_id = {task.id: task for task in tasks}
        chosen = [by_id[name] for name in reported[0]][:limit]
    else:
        chosen = [task for task in splits.split(tasks, part) if task.id not in reported[0]][:limit]
    if not chosen:
        raise SetupError(f"There are too few tasks for --split {part}. Leave that out.")
    return chosen


def given_tasks(settings: Settings) -> list[Task]:
    if settings.files:
        tasks = [t for each in settings.files for t in load_tasks(path_of(each), settings.columns)]
    else:
        rows: Any = enumerate(settings.tasks, 1)  # type: ignore[arg-type]
        tasks = tasks_of([(f"Task {n}", dict(row)) for n, row in rows], settings.columns)
    if not tasks:
        raise SetupError("There are no tasks. Give a file, or a list of rows.")
    size = 60 if any(map(datasets.is_name, settings.files)) else None
    return distinct(choose(tasks, settings.files, settings.split, settings.limit, size=size))


def distinct(tasks: Sequence[Task]) -> list[Task]:
    """An id that comes again, as it does when two files are mixed, is numbered."""
    seen: Counter[str] = Counter()
    named = []
    for task in tasks:
        seen[task.id] += 1
        named.append(
            replace(task, id=f"{task.id} ({seen[task.id]})") if seen[task.id] > 1 else task
        )
    return named
