"""A folder as a transcript: OpenHands's events, a file each, or any number of runs."""

import io
import os
import re
from collections.abc import Iterator
from pathlib import Path

from gallery.supervisor import formats
from gallery.supervisor.transcript import Transcript
from gallery.supervisor.turns import Run
from pickers import SetupError

MAX_FILES = 100_000
SUFFIXES = (".json", ".jsonl", ".traj")
_EVENT = re.compile(r"(?:event-)?(\d+)(?:-[\w-]+)?\.json")


class Events(Transcript):
    """OpenHands keeps a conversation as `events/0.json`, or `events/event-00000-ID.json`."""

    def refresh(self) -> bool:
        numbered = [
            (int(found[1]), path)
            for path in self.path.iterdir()
            if (found := _EVENT.fullmatch(path.name))
        ]
        sizes = [path.stat().st_size for _, path in numbered]
        if (stamp := (0, len(sizes), sum(sizes))) == self._stamp:
            return False
        self._restart()
        for _, path in sorted(numbered):
            with io.BufferedReader(io.FileIO(path)) as stream:
                self._read_document(self._at_most(stream), path.name)
        self._stamp = stamp
        return True


class Folder:
    """Each run is named after its file. `warnings` has the files that were skipped."""

    def __init__(self, path: Path) -> None:
        self.path, self.is_foreign = path, False
        self.warnings: list[str] = []
        self._parts: dict[Path, Transcript] = {}

    @property
    def parts(self) -> list[Transcript]:
        return [part for part in self._parts.values() if part.runs]

    def refresh(self) -> bool:
        found = dict(_walk(self.path))
        changed = found.keys() != self._parts.keys()
        self._parts = {path: self._parts.get(path) or kind(path) for path, kind in found.items()}
        skipped = []
        for path, part in self._parts.items():
            try:
                changed |= part.refresh()
                part.check()
            except SetupError as error:
                skipped.append(str(error).partition(". Name")[0])
            name = path.relative_to(self.path).as_posix()
            for run in part.runs:
                run.name = run.name if run.name.startswith(name) else f"{name} {run.name}".strip()
        self.warnings = [
            *skipped[:5],
            *[f"{len(skipped) - 5} more files were skipped"] * (len(skipped) > 5),
        ]
        return changed

    def check(self) -> None:
        if not self.parts:
            raise SetupError(f"{self.path} holds no transcript of {formats.NAMES}.")


def _walk(root: Path) -> Iterator[tuple[Path, type[Transcript]]]:
    count = 0
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "event_cache")
        if (count := count + len(names)) > MAX_FILES:
            raise SetupError(f"{root} holds over {MAX_FILES:,} files. Name a part of it.")
        if _is_events(Path(folder)):
            yield Path(folder), Events
            continue
        for path in (Path(folder, name) for name in sorted(names) if name[0] != "."):
            if path.suffix in SUFFIXES and path.is_file():
                yield path, Transcript


def _is_events(folder: Path) -> bool:
    """Numbered files may be whole runs, too."""
    first = min((path for path in folder.iterdir() if _EVENT.fullmatch(path.name)), default=None)
    if first is None or first.stat().st_size > 1_000_000 or folder.name == "events":
        return first is not None and folder.name == "events"
    return bool(re.search(rb'\A\s*\{[^\[]*"source":', first.read_bytes()))


def opened(path: str | Path) -> Transcript | Folder:
    path = Path(path).expanduser()
    if not path.is_dir():
        return Transcript(path)
    return Events(path) if _is_events(path) else Folder(path)


def read_runs(path: str | Path) -> list[Run]:
    """The runs in a transcript of any known format, or a folder. Each has its file's `warnings`."""
    source = opened(path)
    source.refresh()
    source.check()
    return [run for part in source.parts for run in part.finished()]
