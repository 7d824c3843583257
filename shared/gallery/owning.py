"""How every command writes its output: it replaces only what it wrote, and what nobody has edited since."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from filelock import FileLock

from gallery import files, paths
from pickers import SetupError

MANIFEST = ".gallery-files.json"


def digest_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


class Folder:
    """Its manifest holds the digest of each file that a command wrote there.

    `may_replace` can vouch for a file that the manifest does not know.
    """

    def __init__(
        self,
        root: Path,
        advice: str = "Move it, or name another --out.",
        may_replace: Callable[[Path], bool] = lambda path: False,
    ) -> None:
        self.root, self._advice, self._may_replace = root, advice, may_replace

    def require(self, names: Iterable[str]) -> None:
        """Refuses, before the work and not after, if writing these would lose anything."""
        known = self._manifest()
        for name in names:
            if not self._is_free(name, known):
                why = "has been edited since it was written" if name in known else "no run wrote"
                raise SetupError(
                    f"That would overwrite {self.root / name}, which {why}. {self._advice}"
                )

    def put(self, contents: dict[str, bytes | Path]) -> None:
        """Writes bytes, or a copy of a file, under each name. Each is whole before any is replaced."""
        self.require(contents)
        drafts = {name: files.draft_beside(self.root / name) for name in contents}
        try:
            for name, content in contents.items():
                if isinstance(content, Path):
                    shutil.copyfile(content, drafts[name])
                else:
                    drafts[name].write_bytes(content)
            new = {name: [digest_of(draft)] for name, draft in drafts.items()}
            with self._lock():
                self.require(contents)
                known = self._manifest()
                # Both versions are listed meanwhile, so that a kill leaves no file disowned.
                self._save(known | {name: known.get(name, []) + new[name] for name in new})
                for name, draft in drafts.items():
                    draft.replace(self.root / name)
                self._save(known | new)
        finally:
            for draft in drafts.values():
                draft.unlink(missing_ok=True)

    def mirror(self, source: Path) -> None:
        """Copies a tree in, and takes away the unedited files of an earlier one that it lacks."""
        found = (path for path in source.rglob("*") if path.is_file())
        contents: dict[str, bytes | Path] = {p.relative_to(source).as_posix(): p for p in found}
        self.put(contents)
        with self._lock():
            known = self._manifest()
            for name in known.keys() - contents.keys():
                if (
                    self._is_free(name, known)
                    and self.root in (self.root / name).parents
                    and ".." not in name
                ):
                    (self.root / name).unlink(missing_ok=True)
            self._save({name: known[name] for name in contents})

    def _is_free(self, name: str, known: dict[str, list[str]]) -> bool:
        path = self.root / name
        if not path.exists():
            return True
        return path.is_file() and (
            digest_of(path) in known.get(name, []) or self._may_replace(path)
        )

    def _manifest(self) -> dict[str, list[str]]:
        path = self.root / MANIFEST
        try:
            data: Any = (
                json.loads(path.read_bytes()) if path.is_file() else {"version": 1, "files": {}}
            )
            if data["version"] == 1:
                return dict(data["files"])
        except (ValueError, LookupError, TypeError):
            pass
        raise SetupError(f"{path} is damaged, or from a later release. {self._advice}")

    def _save(self, known: dict[str, list[str]]) -> None:
        files.write_text(self.root / MANIFEST, json.dumps({"version": 1, "files": known}) + "\n")

    def _lock(self) -> FileLock:
        """Shards may share a folder."""
        return paths.lock(self.root)
