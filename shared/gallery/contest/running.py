"""Makes a contest's runs side by side, on threads."""

import time
from collections.abc import Generator, Sequence
from contextvars import copy_context
from queue import Empty, SimpleQueue
from threading import Thread

from gallery.bench.tasks import Task
from gallery.contest import scoring
from gallery.contest.contestant import Contestant
from gallery.contest.runs import Run
from gallery.contest.spending import Purse, Stopped

Job = tuple[Contestant, Task]


def on_threads(
    jobs: Sequence[Job], scorer: str, purse: Purse, at_once: int, deadline: float
) -> Generator[Run, None, None]:
    """Each run as it ends. At a limit, the calls under way finish, and their runs are dropped.

    The threads are daemons, so that a tool which hangs cannot keep the program alive.
    """
    waiting, ended = iter(list(jobs)), SimpleQueue[Run | BaseException | None]()

    def work() -> None:
        try:
            while not purse.reason and (job := next(waiting, None)):
                ended.put(scoring.run(*job, scorer, purse))
        except Stopped:
            pass
        except BaseException as error:
            ended.put(error)
        ended.put(None)

    def start(count: int) -> int:
        for _ in range(count):
            Thread(target=copy_context().run, args=[work], daemon=True).start()
        return count

    # Under a cap on money the first run goes alone, to learn what a call costs.
    held = min(at_once, len(jobs)) - 1
    working = start(1) + (0 if purse.max_cost else start(held))
    held, failure = held * bool(purse.max_cost), None
    while working > 0 and jobs:
        if time.monotonic() > deadline:
            return purse.cancel("it reached --timeout")
        try:
            event = ended.get(timeout=0.5)  # on Windows, only a timed wait can be interrupted
        except Empty:
            continue
        if isinstance(event, Run):
            working, held = working + start(held), 0
            yield event
        elif event is None:
            working -= 1
        else:
            failure = failure or event
            purse.stop("a run could not be made")
    if failure:
        raise failure
