"""The project's address on the web, for the site's links."""

import os
import re
import subprocess
from contextlib import suppress

from gallery import paths
from pickers import SetupError

# A user name or a token may stand before the host. It is never kept.
_REMOTE = re.compile(
    r"(?:(?P<web>https?)://(?:[^/]*@)?(?P<site>[\w.-]+(?::\d+)?)/"
    r"|ssh://(?:[^/]*@)?(?P<host>[\w.-]+)(?::\d+)?/"
    r"|[\w.-]+@(?P<short>[\w.-]+):)"
    r"(?P<path>[\w./~-]+?)(?:\.git)?/?"
)


def address() -> str | None:
    """From `GALLERY_REPOSITORY`, or else the clone's origin. None if that is a folder, or missing."""
    if not (given := os.environ.get("GALLERY_REPOSITORY")):
        return web_address(_origin())
    if not (found := web_address(given)):
        raise SetupError(
            "GALLERY_REPOSITORY is not an address like https://example.org/me/gallery."
        )
    return found


def web_address(remote: str) -> str | None:
    if not (found := _REMOTE.fullmatch(remote.strip())):
        return None
    host = found["site"] or found["host"] or found["short"]
    return f"{found['web'] or 'https'}://{host}/{found['path']}"


def _origin() -> str:
    with suppress(OSError):
        if (paths.ROOT / ".git").exists():
            command = ["git", "-C", str(paths.ROOT), "config", "remote.origin.url"]
            return subprocess.run(command, capture_output=True, encoding="utf-8").stdout
    return ""
