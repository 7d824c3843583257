"""Draws the siblings of a search tree side by side."""

from collections.abc import Callable, Sequence

from langchain_core.runnables import ensure_config
from langchain_core.runnables.config import ContextThreadPoolExecutor

from gallery.models import ModelError


def side_by_side(draws: Sequence[Callable[[], str]]) -> list[str | None]:
    """What each wrote. One that fails is None, a branch fewer. If all fail, the first error is raised."""

    def attempt(draw: Callable[[], str]) -> str | ModelError:
        try:
            return draw()
        except ModelError as error:
            return error

    with ContextThreadPoolExecutor(ensure_config().get("max_concurrency") or len(draws)) as pool:
        drawn = list(pool.map(attempt, draws))
    errors = [each for each in drawn if isinstance(each, ModelError)]
    if len(errors) == len(drawn):
        raise errors[0]
    return [each if isinstance(each, str) else None for each in drawn]
