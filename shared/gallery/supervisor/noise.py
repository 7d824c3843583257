"""Reduces a tool's output to the lines that say what went wrong, and those to a signature."""

import re
import unicodedata
from functools import lru_cache

from gallery.supervisor.masking import masked

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,300}(?:\x07|\x1b\\))")
VOLATILE = re.compile(
    r"0x[0-9a-fA-F]{4,}"
    r"|\btmp[._]?(?=[a-z_]{0,9}[\dA-Z])\w{6,10}\b|(?<=/tmp/tmp)\w{8}\b|\bpytest-\d+"
    r"|\b(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?Z?"
)
_INCIDENTAL = re.compile(
    r"\b\d+(?:\.\d+)? ?(?:ms|s|secs?|seconds)\b"  # durations
    r"|\b(?:line|pid|seed|port)[ =:]\d+|:\d+(?::\d+)?\b|\(\d+,\d+\)"  # positions
    r"|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?=[a-f]*\d)[0-9a-f]{7,}\b",  # ids
    re.I,
)
_TALLY = re.compile(
    r"\b([1-9]\d{0,5}) (?:failed|failing|failures?)\b|\((?:failures|errors)=(\d{1,6})"
)
_TELLING = re.compile(
    r"error|exception|fail|fatal|panic|assert|cannot|can't|could not|not found|no such|denied|refused"
    r"|timed out|^e  "
)
_FRAMING = re.compile(
    r"Traceback |File \"|raise |Exit code -?\d+$|g?make(?:\[\d+\])?: \*\*\*|==|[_!-]{3}|</?\w+>$"
    r"|ERROR:$|error: (?:could not compile|test failed|aborting)"
    r"|Found \d+ error|Total errors|npm (?:ERR!|error) A complete"
)
_EXCEPTION = re.compile(r"(?:E +)?[\w.]+(?:Error|Exception): ")
_TEST_PATH = re.compile(r"(?<=^FAILED )\S+::")
_HEAD, _TAIL, _LINE = 600, 2400, 160


def without_escapes(text: str) -> str:
    return _ESCAPES.sub("", text) if "\x1b" in text else text


def plain(text: str, width: int = 200) -> str:
    """Text on one line, with no credential, and nothing that a terminal would act on."""
    text = " ".join(unicodedata.normalize("NFC", without_escapes(text)).split())
    text = masked(text[: width + 10_000])
    text = text if len(text) <= width else text[: width - 3] + "..."
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


def ends(output: str) -> str:
    """The start and the end of an output, where tools say how they fared."""
    if len(output) > _HEAD + _TAIL:
        head, tail = output[:_HEAD], output[-_TAIL:]
        output = head.rsplit("\n", 1)[0] + "\n" + tail.rstrip().split("\n", 1)[-1]
    return without_escapes(output)


def failing_tests(text: str) -> int | None:
    """The number of failures in a test runner's summary, if the text has one."""
    found = _TALLY.findall(text) if "fail" in text or "errors=" in text else None
    return int(found[-1][0] or found[-1][1]) if found else None


def without_tally(error: str) -> str:
    return re.sub(r" \(\d+ failed\)$", "", error)


def gist(output: str, *, from_top: bool = False) -> str:
    """The last two lines that name an error, and the tally of tests. An editor's comes first."""
    return _gist(ends(output), from_top)


@lru_cache(256)
def _gist(output: str, from_top: bool) -> str:
    telling: list[str] = []
    others: list[str] = []
    lines = output.splitlines()
    for line in lines if from_top else reversed(lines):
        line = line.strip()
        line = (_TEST_PATH.sub("", line[:500]) if "::" in line else line)[:_LINE]
        if line and line not in telling and not _FRAMING.match(line):
            if from_top:
                return line
            (telling if _TELLING.search(line.lower()) else others).append(line)
            if len(telling) == 2 or _EXCEPTION.match(line):
                break
    summary = " ".join(" ".join(reversed(telling or others[:2])).split())
    failing = failing_tests(output[-300:])
    return f"{summary} ({failing} failed)" if failing and not failing_tests(summary) else summary


@lru_cache(4096)
def signature(error: str) -> str:
    """The same for errors that differ only in addresses, times, line numbers and ids."""
    return _INCIDENTAL.sub("_", VOLATILE.sub("_", error))
