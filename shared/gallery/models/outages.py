"""Lets a measurement see that a provider was down, whatever the code in between made of the error."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from gallery.models.sending import is_passing
from pickers import clients

_seen: ContextVar[list[str] | None] = ContextVar("gallery_outages", default=None)


@contextmanager
def watching() -> Iterator[list[str]]:
    """Gives a list that gets each outage in the block, on any thread or task that it starts."""
    seen: list[str] = []
    token = _seen.set(seen)
    try:
        yield seen
    finally:
        _seen.reset(token)


@contextmanager
def noting() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        note(error)
        raise


def note(error: BaseException) -> None:
    is_outage = is_passing(error) or clients.status_of(error) in (401, 403, 404)
    if is_outage and (seen := _seen.get()) is not None:
        seen.append(clients.describe(error))
