"""Keeps a contest's finished calls and runs until it has ended, so that a second start goes on from them."""

import hashlib
import json
import shutil
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from langchain_core.caches import BaseCache
from langchain_core.globals import get_llm_cache, set_llm_cache
from langchain_core.messages import message_to_dict, messages_from_dict
from langchain_core.outputs import ChatGeneration, Generation

from gallery.contest.runs import Run
from gallery.models import tape
from gallery.models.secrets import without_secrets


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()[:24]


class Store(BaseCache):
    """`tape` has the calls of the gallery's models. As LangChain's cache, it keeps those of any other."""

    def __init__(self, folder: Path, *, fresh: bool = False) -> None:
        self.folder, self._path = folder, folder / "runs.jsonl"
        if fresh:
            self.clear()
        self.is_resumed = folder.exists()
        self.tape = tape.Tape("bench", "auto", cache=folder / "calls.jsonl", ledger=False)
        self._kept = {key: e["response"] for key, e in tape.read(self._path, mend=True).items()}

    def recall(self, key: str) -> Run | None:
        return Run(**self._kept[key]) if key in self._kept else None

    def keep(self, key: str, value: Any) -> None:
        self._kept[key] = value
        tape.append_to_cache(
            self._path, {"key": key, "model": "", "request": "", "response": value}
        )

    def clear(self, **_: Any) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    @contextmanager
    def as_cache(self) -> Iterator[None]:
        """A cache that the user has set stays."""
        before = get_llm_cache()
        set_llm_cache(before or self)
        try:
            yield
        finally:
            set_llm_cache(before)

    def lookup(self, prompt: str, llm_string: str) -> Sequence[Generation] | None:
        kept = self._kept.get(_numbered("asked", prompt, llm_string) or "")
        if kept is None:
            return None
        _numbered("answered", prompt, llm_string)
        return [ChatGeneration(message=message) for message in messages_from_dict(kept)]

    def update(self, prompt: str, llm_string: str, return_val: Sequence[Generation]) -> None:
        replies = [each.message for each in return_val if isinstance(each, ChatGeneration)]
        if replies and (key := _numbered("answered", prompt, llm_string)):
            said = json.loads(json.dumps(list(map(message_to_dict, replies)), default=_data))
            self.keep(key, without_secrets(said))


def _data(value: Any) -> Any:
    """A structured reply carries its parsed Pydantic object."""
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else str(value)


_run: ContextVar[tuple[Any, Counter[Any]] | None] = ContextVar("gallery_run", default=None)
_counting = threading.Lock()


@contextmanager
def caching(run: Any) -> Iterator[None]:
    """Outside such a block, the store keeps nothing for LangChain."""
    token = _run.set((run, Counter()))
    try:
        yield
    finally:
        _run.reset(token)


def _numbered(event: str, *request: str) -> str | None:
    """A run that samples one prompt five times must get five replies."""
    if (scope := _run.get()) is None:
        return None
    run, seen = scope
    with _counting:
        seen[event, request] += 1
        return digest(run, request, seen[event, request])
