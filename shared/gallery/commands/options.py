"""Flags that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from pathlib import Path

from gallery.models.roles import named_in_environment

ROLES = ("writer", "judge", "embedder")
MODEL_NAMES = "local, local:small, local:<folder> or provider:model"
REPLAY_TIMEOUT, LIVE_TIMEOUT, BENCH_TIMEOUT = 600, 7200, 86_400


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def folder(text: str) -> Path:
    """A quoted `~`, or any on Windows, reaches us as it was typed."""
    try:
        return Path(text).expanduser()
    except RuntimeError:  # no such user, so it is just a name
        return Path(text)


def add_models(parser: ArgumentParser, roles: Sequence[str] = ROLES) -> None:
    for role in roles:
        parser.add_argument(f"--{role}", metavar="S", help=MODEL_NAMES)


def add_workers(
    parser: ArgumentParser, jobs: str = "lessons at a time", timeout: str = "for each lesson"
) -> None:
    parser.add_argument("-j", "--jobs", type=positive, metavar="N", help=jobs)
    parser.add_argument("--timeout", type=positive, metavar="SECONDS", help=timeout)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on a Dask cluster's workers")


def flagged_models(args: Namespace) -> dict[str, str]:
    return {role: getattr(args, role) for role in ROLES if getattr(args, role)}


def live_models(args: Namespace) -> dict[str, str]:
    """Each model that a flag or a setting names, so that another machine would use the same."""
    named = named_in_environment() | flagged_models(args)
    return {"judge": named["writer"]} | named if "writer" in named else named
