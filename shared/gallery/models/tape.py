"""A lesson's recording: real replies, each found by what was asked and nothing else."""

import difflib
import hashlib
import json
import os
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from gallery import files, paths
from gallery.models.errors import NotRecorded
from gallery.models.notice import LiveNotice
from gallery.models.secrets import without_secrets
from pickers import SetupError

MODES = ("auto", "replay", "live", "record")
HEADER = {"format": "picker-gallery recording", "version": 1}
Entry = dict[str, Any]


def key_of(model: str, request: Any) -> str:
    text = json.dumps([model, request], sort_keys=True).replace("\\r\\n", "\\n")
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def read(path: Path, *, mend: bool = False) -> dict[str, Entry]:
    """The entries of a recording. A line left unfinished by an interruption is passed over.

    With `mend`, for a cache, so is any damaged line: its call is simply made again.
    """
    if not path.exists():
        return {}
    text = path.read_text("utf-8", "replace") if mend else files.read_text(path, limit=None)
    lines = text.split("\n")
    entries = {}
    for number, line in enumerate(lines, 1):
        try:
            entry = json.loads(line)
            if "format" not in entry:
                entries[entry["key"]] = {
                    k: entry[k] for k in ("key", "model", "request", "response")
                }
            elif entry != HEADER:
                raise SetupError(
                    f"{path} has format version {entry.get('version')}. Upgrade picker-gallery."
                )
        except (ValueError, KeyError, TypeError):
            if line.strip() and number < len(lines) and not mend:
                raise SetupError(
                    f"{path}, line {number} is damaged. Restore the file, or delete that line."
                ) from None
    return entries


def append(path: Path, entry: Entry) -> None:
    with paths.lock(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as stream:
            size = stream.tell()
            stream.seek(max(0, size - 1))
            if stream.read(1) not in (b"", b"\n"):
                stream.seek(0)
                whole, _, last = stream.read().rpartition(b"\n")
                if _is_json(last):
                    stream.write(b"\n")
                else:
                    size = stream.truncate(len(whole) + bool(whole))
            stream.write(_lines([entry] if size else [HEADER, entry]).encode())


def append_to_cache(path: Path, entry: Entry) -> None:
    """One write and no lock. It starts a line of its own, so a torn entry costs no other."""
    if is_new := not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab", buffering=0) as stream:
        stream.write((_lines([HEADER, entry]) if is_new else f"\n{_lines([entry])}").encode())


def prune(path: Path, used: Collection[str]) -> None:
    """Keep only the used entries, sorted, so that the file does not depend on call order."""
    with paths.lock(path):
        entries = read(path)
        files.write_text(
            path, _lines([HEADER, *(entries[k] for k in sorted(entries) if k in used)])
        )


def _lines(entries: list[Entry]) -> str:
    return "".join(json.dumps(entry, separators=(",", ":")) + "\n" for entry in entries)


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


class Tape:
    """Answers a request from the recording or from the real thing, as the mode says."""

    def __init__(
        self,
        lesson: str,
        mode: str,
        *,
        fresh: bool = False,
        cache: Path | None = None,
        ledger: bool = True,
    ) -> None:
        """In `auto` mode, a `cache` of your own stands in for the recording and the user's cache."""
        if mode not in MODES:
            raise SetupError(f"The mode is {mode!r}. Use one of {', '.join(MODES)}.")
        self.lesson, self.mode = lesson, mode
        self._ledger = os.environ.get("GALLERY_LEDGER") if ledger else None
        self.calls: Counter[str] = Counter()
        self.models: set[str] = set()
        self.asked: set[str] = set()
        recording = paths.recording(lesson)
        own = cache or paths.cache() / "calls" / recording.name
        self._target = paths.recording_to_write(lesson) if mode == "record" else own
        if mode == "record" and self._target != recording and not fresh:
            files.write_text(
                self._target, files.read_text(recording, limit=None)
            )  # a copy to add to
        unread = mode == "live" or cache or (fresh and mode == "record")
        recorded = {} if unread else read(recording)
        self._entries = (read(own, mend=True) if mode == "auto" else {}) | recorded
        self._recorded = set(recorded)
        self._made: set[str] = set()
        self._lock = threading.Lock()
        self._in_flight: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._notice = LiveNotice(len(recorded)) if mode == "auto" and not cache else None

    def play(self, model: str, request: Any, run: Callable[[], Any]) -> tuple[Any, bool]:
        """The response, and whether it was replayed. Request and response are JSON data."""
        request = without_secrets(request)
        key = key_of(model, request)
        if self.mode == "live":
            response, how = run(), "live"
        else:
            with self._lock:
                turn = self._in_flight[key]
            with turn:  # branches that ask the same thing at once must get the same answer
                if key not in self._entries:
                    self._entries[key] = self._record(key, model, request, run)
                    self._made.add(key)
                response = self._entries[key]["response"]
            how = "replayed" if key in self._recorded else "live" if key in self._made else "cached"
        self._count(key, model, how)
        return json.loads(json.dumps(response)), how == "replayed"

    def _record(self, key: str, model: str, request: Any, run: Callable[[], Any]) -> Entry:
        if self.mode == "replay":
            raise NotRecorded(self._nearest(model, request))
        with self._notice.during_call(model, len(self.asked)) if self._notice else nullcontext():
            entry = {
                "key": key,
                "model": model,
                "request": request,
                "response": without_secrets(run()),
            }
        (append if self.mode == "record" else append_to_cache)(self._target, entry)
        return entry

    def _count(self, key: str, model: str, how: str) -> None:
        """The suite follows a run through the ledger, which outlives a kernel that dies."""
        with self._lock:
            self.calls[how] += 1
            self.models.add(model)
            self.asked.add(key)
            if self._ledger:
                with Path(self._ledger).open("a", encoding="utf-8") as stream:
                    stream.write(f"{key} {how}\n")

    def _nearest(self, model: str, request: Any) -> str:
        notebook = os.environ.get("GALLERY_NOTEBOOK") or self.lesson
        fix = f"Run with --mode live, or record it: gallery run {notebook} --mode record"
        known = [_shown(e["request"]) for e in self._entries.values() if e["model"] == model]
        if not known:
            return f"{self.lesson} has no recording of {model}. {fix}"
        asked = _shown(request)
        words = set(asked.split())
        nearest = min(known, key=lambda other: (len(words ^ set(other.split())), other))
        diff = difflib.unified_diff(
            nearest.splitlines(), asked.splitlines(), "nearest recorded", "asked", lineterm=""
        )
        return "\n".join([f"This request to {model} is not recorded. {fix}", *diff])


def _shown(request: Any) -> str:
    return json.dumps(request, indent=1, sort_keys=True, ensure_ascii=False).replace("\\n", "\n")
