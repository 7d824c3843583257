"""Makes a contest's runs on the workers of a Dask cluster, a task at a time."""

import tempfile
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from gallery.bench import datasets
from gallery.contest import scoring, user_code
from gallery.contest.contestant import Contestant, with_coins
from gallery.contest.field import Field, gather
from gallery.contest.resuming import Store
from gallery.contest.running import Job
from gallery.contest.runs import Run
from gallery.contest.settings import Settings
from gallery.contest.spending import Purse
from gallery.contest.supplies import instructions_in
from gallery.models import roles
from gallery.suite import cluster
from pickers import SetupError

Done = tuple[list[Run], int, float | None]  # with the live calls that they took, and their cost


@dataclass(frozen=True)
class Parcel:
    """What a worker needs. Files come as bytes, so the machines need share no folder."""

    token: str
    settings: Settings
    files: dict[str, bytes]
    decisions: Mapping[str, list[dict[str, Any]]]


def on_cluster(
    jobs: Sequence[Job],
    settings: Settings,
    field: Field,
    decisions: Mapping[str, list[dict[str, Any]]],
    purse: Purse,
    deadline: float,
) -> Generator[Run, None, None]:
    """The limits are looked at as each task ends."""
    assert settings.scheduler
    labels = defaultdict(list)
    for contestant, task in jobs:
        labels[task.id].append(contestant.label)
    work = {task: partial(_on_worker, task, names) for task, names in labels.items()}
    parcel, left = _packed(settings, field, decisions), len(work)
    with closing(cluster.spread(settings.scheduler, work, _lost, [parcel])) as ended:
        for _, (runs, calls, cost) in ended:
            yield from runs
            purse.add(calls, cost)
            if left := left - 1:
                purse.check()
                if time.monotonic() > deadline:
                    purse.stop("it reached --timeout")
            if purse.reason:
                return


def _lost(task: str, reason: str) -> Done:
    raise SetupError(f"Task {task} is missing, so there is no verdict: {reason}")


def _packed(
    settings: Settings, field: Field, decisions: Mapping[str, list[dict[str, Any]]]
) -> Parcel:
    named = roles.named_in_environment()
    whole = replace(
        _moved(settings, Path()),
        docs=settings.docs and Path(str(settings.docs)).expanduser().resolve(),
        instructions=instructions_in(settings.instructions) or None,
        writer=settings.writer or named.get("writer"),
        judge=settings.judge or named.get("judge"),
        embedder=settings.embedder or named.get("embedder"),
    )
    tasks = [
        Path(each).expanduser().resolve() for each in settings.files if not datasets.is_name(each)
    ]
    files = {_inside(path): path.read_bytes() for path in [*tasks, *field.code]}
    return Parcel(uuid.uuid4().hex, whole, files, decisions)


def _inside(path: Path) -> str:
    return path.relative_to(path.anchor).as_posix()


def _moved(settings: Settings, root: Path) -> Settings:
    """With each file at its place under `root`. An empty root makes the paths relative to one."""

    def file(given: str) -> str:
        inside = given if root.name else _inside(Path(given).expanduser().resolve())
        return (root / inside).as_posix()

    def reference(given: Any) -> Any:
        if given is None or not user_code.is_reference(str(given)):
            return given
        path, suffix, name = str(given).rpartition(".py")
        return file(path + suffix) + name

    sources = [each if datasets.is_name(each) else file(each) for each in settings.files]
    return replace(
        settings,
        names=list(map(reference, settings.names)),
        tasks=sources or settings.tasks,
        tools=reference(settings.tools),
        scorer=reference(settings.scorer),
    )


class _Unpacked:
    """A worker keeps the latest contests, since entering one can mean indexing its documents."""

    def __init__(self, parcel: Parcel) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="gallery-", ignore_cleanup_errors=True)
        root = Path(self._scratch.name)
        for name, content in parcel.files.items():
            (root / "files" / name).parent.mkdir(parents=True, exist_ok=True)
            (root / "files" / name).write_bytes(content)
        field = gather(_moved(parcel.settings, root / "files"), Store(root / "calls").tape)
        entered = [*field.contestants, *with_coins(field.contestants, parcel.decisions)]
        self.scorer = field.scorer
        self.contestants: dict[str, Contestant] = {each.label: each for each in entered}
        self.tasks = {each.label: {task.id: task for task in each.tasks} for each in entered}


_unpacked: dict[str, _Unpacked] = {}
_unpacking = threading.Lock()
KEPT = 8


def _on_worker(task: str, labels: Sequence[str], parcel: Parcel) -> Done:
    with _unpacking:
        contest = _unpacked.pop(parcel.token) if parcel.token in _unpacked else _Unpacked(parcel)
        _unpacked[parcel.token] = contest
        for token in list(_unpacked)[:-KEPT]:
            del _unpacked[token]
    purse = Purse(parcel.settings.jobs)
    runs = [
        scoring.run(contest.contestants[label], contest.tasks[label][task], contest.scorer, purse)
        for label in labels
    ]
    return runs, purse.calls, purse.spent
