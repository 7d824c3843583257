"""`gallery run`"""

import os
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

from gallery.commands import options
from gallery.models import connect, tape
from gallery.models.roles import check_reachable
from gallery.suite import catalogue, runner


def shard(text: str) -> slice:
    found = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N, as in 2/4")
    return slice(int(found[1]) - 1, None, int(found[2]))


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "lessons", nargs="*", metavar="LESSON", help="number, name, notebook or folder; default all"
    )
    add("--mode", choices=tape.MODES, help="default replay, or live if a model is named")
    add("--out", type=options.folder, default=Path("gallery-out"), help="default gallery-out")
    add("--seed", type=int, help="the seed of the comparison's tasks")
    add("--limit", type=options.positive, help="the number of tasks in the comparison")
    add("--fresh", action="store_true", help="with --mode record, reuse nothing")
    add("--refresh", action="store_true", help="store the outputs in the source notebooks")
    add("--shard", type=shard, default=slice(None), metavar="I/N", help="run part I of N")
    options.add_models(parser)
    options.add_workers(parser)


def act(args: Namespace) -> int:
    lessons = [*catalogue.find(args.lessons), *([] if args.lessons else catalogue.guides())][
        args.shard
    ]
    changed: dict[str, Any] = {"seed": args.seed, "n_tasks": args.limit}
    changed = {name: value for name, value in changed.items() if value is not None}
    models: dict[str, Any] = options.flagged_models(args)
    mode = args.mode or ("live" if changed or models else "replay")
    replay = mode == "replay"
    if not replay and args.scheduler:
        models = options.live_models(args)
    elif not replay:
        check_reachable(connect(**models))
    plan = runner.Plan(
        args.out,
        mode,
        models | changed,
        args.jobs or (min(os.cpu_count() or 1, 8) if replay else 1),
        args.timeout or (options.REPLAY_TIMEOUT if replay else options.LIVE_TIMEOUT),
        args.fresh,
        args.refresh,
        args.scheduler,
    )
    outcomes = runner.run(lessons, plan)
    failed = sum(not outcome.passed for outcome in outcomes)
    print(f"The notebooks, report.json and junit.xml are in {args.out}")
    print(f"lessons: {len(outcomes) - failed} passed, {failed} failed")
    return int(failed > 0)
