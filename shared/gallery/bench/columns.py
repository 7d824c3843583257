"""Which column of a task file is which, under the names that other tools give them."""

import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from gallery import files
from gallery.tools import sheets
from gallery.tools.sheets import Record
from pickers import SetupError

Columns = Mapping[str, str]  # from a field to the column that holds it

# Of several of these in a row, the first is taken.
RANKED = {
    "question": ("question", "user_input"),
    "answers": ("answers", "ground_truth", "ground_truths", "reference", "answer"),
    "passages": ("passages", "passage", "contexts", "retrieved_contexts", "context"),
    "choices": ("choices",),
    "tests": ("tests", "test_list", "test"),
    "rubric": ("rubric",),
    "id": ("id", "_id"),
    "group": ("group",),
    "type": ("type",),
}
# These stand in where a row has none of the above. Two of them make a row doubtful.
OTHERS = {
    "question": (
        "input",
        "inputs",
        "query",
        "prompt",
        "instruction",
        "problem",
        "questions",
        "text",
    ),
    "answers": ("output", "outputs", "label", "intent", "correct", "solution"),
    "passages": ("reference_contexts", "body"),
    "choices": ("options",),
    "rubric": ("criteria",),
}
# These can only mean the right answer, so they outrank `answer`, which may be an earlier reply.
_EXPECTED = re.compile(
    r"targets?|ideal|expected|(?:expected|correct|right|gold|reference|ideal)_(?:answers?|outputs?|response)"
)
_SPELLINGS = [name for field in ("question", "answers", "passages") for name in RANKED[field]]


def plain(heading: str) -> str:
    """Without case or spacing, and without the `input_` or `outputs.` of a LangSmith export."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s-]+", "_", heading.strip()).lower()
    return re.sub(r"^(?:inputs?|(?:reference_)?outputs?)[_.](?=\w)", "", spaced)


def parse(text: str) -> dict[str, str]:
    """`question=Ask,answer=Right reply`, as `--columns` takes it."""
    pairs = [part.partition("=") for part in re.split(r",(?=\s*\w+\s*=)", text)]
    return {field.strip(): column.strip() for field, _, column in pairs}


def read_rows(path: str | Path, columns: Columns | None = None) -> list[Record]:
    """The rows of JSON Lines, JSON, CSV or a workbook, each with its place for messages."""
    path = Path(path).expanduser()
    if not sheets.is_sheet(path):
        return [row for record in files.read_records(path) for row in _unnested(*record)]
    named = [plain(name) for name in (columns or {}).values()]
    known = {*(named or [*RANKED["question"], *OTHERS["question"]])}
    return sheets.read_sheet(path, lambda cell: plain(cell) in known)


def _unnested(place: str, record: dict[str, Any]) -> Iterator[Record]:
    match record:
        case {"data": [{"paragraphs": [*_]}, *_] as articles}:  # SQuAD, as it is published
            try:
                for paragraph in (each for article in articles for each in article["paragraphs"]):
                    for row in paragraph["qas"]:
                        yield f"{place}, id {row['id']}", row | {"context": paragraph["context"]}
            except (KeyError, TypeError) as error:
                raise SetupError(f"{place} looks like SQuAD, but lacks {error}.") from None
        case {"inputs": dict(inputs)}:  # LangSmith
            rest = {k: v for k, v in record.items() if k not in ("inputs", "outputs")}
            outputs = record.get("outputs") or {}
            outputs = outputs if isinstance(outputs, dict) else {"answer": outputs}
            lone = [{"question": next(iter(inputs.values()))}] if len(inputs) == 1 else []
            lone += [{"answers": next(iter(outputs.values()))}] if len(outputs) == 1 else []
            yield place, rest | inputs | outputs | {k: v for each in lone for k, v in each.items()}
        case _ if len(record) == 1 and _are_rows(rows := next(iter(record.values()))):
            yield from ((f"{place}, row {n}", row) for n, row in enumerate(rows, 1))
        case _:
            yield place, record


def _are_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def locate(place: str, keys: Collection[str], columns: Columns) -> dict[str, list[str]]:
    """For each field, the keys that may hold it, best first."""
    given = {_field(name): column for name, column in columns.items()}
    found: dict[str, list[str]] = {}
    for field, column in given.items():
        found[field] = [key for key in keys if plain(key) == plain(column)]
        if not found[field]:
            raise SetupError(f'{place} has no column "{column}". It has {listing(keys)}.')
    free = [key for key in keys if not any(key in taken for taken in found.values())]
    for field in (field for field in RANKED if field not in given):
        found[field] = _candidates(place, field, free)
    names = {plain(key) for key in keys}
    for key in set(free) - {key for taken in found.values() for key in taken}:
        meant = difflib.get_close_matches(plain(key), _SPELLINGS, 1, 0.85)
        is_open = meant and meant[0] not in names and _field(meant[0]) not in given
        if is_open and not plain(key).endswith("id"):
            raise SetupError(f'{place} has the key "{key}". If it means "{meant[0]}", name it so.')
    return found


def _candidates(place: str, field: str, keys: Collection[str]) -> list[str]:
    ranked = [key for name in RANKED[field] for key in keys if plain(key) == name]
    others = [key for key in keys if plain(key) in OTHERS.get(field, ())]
    if field == "answers" and (expected := [k for k in keys if _EXPECTED.fullmatch(plain(k))]):
        ranked, others = [key for key in ranked if plain(key) != "answer"], expected
    alike = [key for key in ranked if plain(key) == plain(ranked[0])]
    if len(rivals := alike or others) > 1:
        raise SetupError(
            f"{place} has {listing(rivals)}, and any could be the {field}. Say which: "
            f'--columns "{field}={rivals[0]}"'
        )
    return ranked or others


def _field(name: str) -> str:
    if found := next((field for field, names in RANKED.items() if plain(name) in names), None):
        return found
    raise SetupError(
        f'There is no field "{name}". Give pairs such as "question=Ask,answer=Reply", out of '
        f"{', '.join(RANKED)}."
    )


def listing(keys: Collection[str]) -> str:
    return ", ".join(f'"{key:.40}"' for key in list(keys)[:12])
