"""Where the notebooks, their data and the user's cache are."""

import hashlib
import os
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

_BUNDLE = Path(__file__).parent / "bundle"

IN_CHECKOUT = not _BUNDLE.is_dir()
ROOT = Path(__file__).resolve().parents[2] if IN_CHECKOUT else _BUNDLE
NOTEBOOKS = ROOT / "notebooks"
DATA = ROOT / "data"
DOCS = ROOT / "docs"


def recording(lesson: str) -> Path:
    """The recording of a lesson, named as its notebook is: the user's own, or else the shipped one."""
    own, shipped = recording_to_write(lesson), DATA / "recordings" / f"{lesson}.jsonl"
    return shipped if shipped.exists() and not own.exists() else own


def recording_to_write(lesson: str) -> Path:
    folder = os.environ.get("GALLERY_RECORDINGS") or (
        DATA / "recordings" if IN_CHECKOUT else "recordings"
    )
    return Path(folder) / f"{lesson}.jsonl"


def lock(path: Path) -> FileLock:
    """For this file or folder alone, so that a suspended command holds up no other."""
    (folder := cache() / "locks").mkdir(parents=True, exist_ok=True)
    return FileLock(folder / f"{hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]}.lock")


def cache() -> Path:
    """Holds converted models, and the calls that `auto` mode had to make."""
    folder = os.environ.get("GALLERY_CACHE") or user_cache_path("picker-gallery")
    return Path(folder).expanduser()
