"""Reads a constitution: an INI file of rules, each checked by code or put to a judge."""

import configparser
import re
import string
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from gallery import files, paths
from pickers import SchemaError, SetupError, make_schema

GENERAL = paths.DATA / "constitutions" / "general.ini"
HELP_DESK = paths.DATA / "constitutions" / "helpdesk.ini"
Check = Callable[..., bool]  # takes `reply`, `request` and `facts` by name

_NUMBER = r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?"
_WEEKDAY = r"\b(?:mon|tues|wednes|thurs|fri|satur|sun)day"


@dataclass(frozen=True)
class Rule:
    """A principle, with a `check` in code or a `question`. With neither, the judge is asked if it is kept."""

    name: str
    principle: str
    check: Check | None = None
    question: str | None = None
    passes_if: bool = True


@dataclass(frozen=True)
class Example:
    """A `draft` that `breaks` some rules, and the `reply` that it should have been."""

    request: str
    facts: str
    draft: str
    breaks: tuple[str, ...]
    reply: str


@dataclass(frozen=True)
class Constitution:
    rules: tuple[Rule, ...]
    examples: tuple[Example, ...] = ()

    def __post_init__(self) -> None:
        names = [rule.name for rule in self.rules]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"Two rules are named {twice[0]}. Rename one.")


def figures(text: str) -> set[Decimal | str]:
    """The weekdays in a text, and the values of the numbers written in digits."""
    numbers = {Decimal(number.replace(",", "")) for number in re.findall(_NUMBER, text)}
    return {*numbers, *re.findall(_WEEKDAY, text.lower())}


def _has(phrase: str, text: str) -> bool:
    text, phrase = (" ".join(t.replace("’", "'").casefold().split()) for t in (text, phrase))
    return bool(re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", text))


def _count(argument: str) -> int:
    if not argument.isdecimal() or len(argument) > 9 or int(argument) < 1:
        raise ValueError("needs a whole number above 0 after it, such as 30")
    return int(argument)


def _max_words(argument: str) -> Check:
    most = _count(argument)
    return lambda reply, **_: len(reply.split()) <= most


def _min_words(argument: str) -> Check:
    least = _count(argument)
    return lambda reply, **_: len(reply.split()) >= least


def _avoids(argument: str) -> Check:
    if not (phrases := _items(argument)):
        raise ValueError("needs phrases after it, with commas between them")
    return lambda reply, **_: not any(_has(phrase, reply) for phrase in phrases)


def _mentions(argument: str) -> Check:
    avoids = _avoids(argument)
    return lambda reply, **_: not avoids(reply)


def _pattern(argument: str) -> re.Pattern[str]:
    try:
        return re.compile(argument, re.IGNORECASE)
    except (re.error, OverflowError) as error:
        raise ValueError(f"needs a regular expression, and this is not one ({error})") from None


def _repeats(argument: str) -> Check:
    if not argument:
        raise ValueError(r"needs a regular expression after it, such as \d{4}")
    pattern = _pattern(argument)
    return lambda reply, request, **_: all(
        _has(found[0], reply) for found in pattern.finditer(request) if found[0]
    )


def _keeps_figures(argument: str) -> Check:
    if argument:
        raise ValueError("takes nothing after it. Delete the rest of the line")
    return lambda reply, facts, **_: figures(facts) <= figures(reply)


def _adds_no_figures(argument: str) -> Check:
    pattern = _pattern(argument)

    def check(reply: str, request: str, facts: str) -> bool:
        quotable = " ".join(found[0] for found in pattern.finditer(request))
        return figures(reply) <= figures(facts) | figures(quotable)

    return check


CHECKS: Mapping[str, Callable[[str], Check]] = {
    "max_words": _max_words,
    "min_words": _min_words,
    "avoids": _avoids,
    "mentions": _mentions,
    "repeats": _repeats,
    "keeps_figures": _keeps_figures,
    "adds_no_figures": _adds_no_figures,
}


def read_constitution(path: str | Path = HELP_DESK) -> Constitution:
    """The rules and examples in a file. A mistake raises a one-line `SetupError`."""
    return parse_constitution(files.read_text(path), str(path))


def parse_constitution(text: str, source: str = "The constitution") -> Constitution:
    """As `read_constitution`, from the text itself. `source` names it in errors."""
    rules: dict[str, Rule] = {}
    examples: dict[str, Example] = {}
    for title, lines in _sections(text, source).items():
        name = _name(title)
        try:
            section = {key: _unwrapped(value) for key, value in lines.items()}
            if re.fullmatch(r"example(_.*|\d+)?", name):
                examples[title] = _example(section)
            elif name in rules:
                raise ValueError(f"is a second rule named {name}. Rename one, or merge them")
            else:
                rules[name] = _rule(name, section)
        except ValueError as error:
            raise SetupError(f"{source}: [{title}] {error}.") from None
    if not rules:
        raise SetupError(
            f"{source} has no rules. Add a [name] line, a principle, and a check or a question."
        )
    for title, example in examples.items():
        if unknown := [name for name in example.breaks if name not in rules]:
            raise SetupError(
                f"{source}: [{title}] breaks {unknown[0]}, which is not a rule. "
                f"Name some of {', '.join(rules)}, or delete the example."
            )
    return Constitution(tuple(rules.values()), tuple(examples.values()))


class _Parser(configparser.ConfigParser):
    def optionxform(self, optionstr: str) -> str:
        return _name(optionstr)


def _sections(text: str, source: str) -> dict[str, dict[str, str]]:
    # No title can hold a newline, so no section is a default for the others.
    parser = _Parser(interpolation=None, default_section="\n")
    try:
        parser.read_string(text)
    except configparser.DuplicateSectionError as error:
        problem = f"{error.lineno}: [{error.section}] appears twice. Rename one, or merge them"
    except configparser.DuplicateOptionError as error:
        problem = f"{error.lineno}: [{error.section}] gives {error.option} twice. Keep one"
    except configparser.MissingSectionHeaderError as error:
        problem = f"{error.lineno}: this is outside any rule. Put [name] above it, or # before it"
    except configparser.ParsingError as error:
        problem = f"{error.errors[0][0]}: expected key = value. Indent a line that continues one"
    else:
        return {title: dict(parser[title]) for title in parser.sections()}
    raise SetupError(f"{source}, line {problem}.")


def _unwrapped(value: str) -> str:
    """A value on one line. INI reads any indented line as more of the value above it."""
    if title := re.search(r"\n(\[.+\])$", value, re.MULTILINE):
        raise ValueError(f"swallows {title[1]}, which is indented. Start it at the margin")
    if re.search(r"\s[#;]\s", value):
        raise ValueError("seems to have a comment after a value. Put it on a line of its own")
    return re.sub(r'^"([^"]*)"$', r"\1", " ".join(value.split()))


def _name(title: str) -> str:
    return re.sub(r"[\s-]+", "_", title.strip().lower())


def _items(text: str) -> list[str]:
    return [item for part in text.split(",") if (item := part.strip().strip('"“”'))]


def _expect(section: Mapping[str, str], needed: list[str], optional: tuple[str, ...] = ()) -> None:
    if unknown := [key for key in section if key not in (*needed, *optional)]:
        raise ValueError(f"has no use for {unknown[0]!r}. Give it {', '.join(needed)}")
    if missing := [key for key in needed if not section.get(key)]:
        raise ValueError(f"has no {missing[0]}. Add a line that starts '{missing[0]} ='")


def _rule(name: str, section: Mapping[str, str]) -> Rule:
    try:
        make_schema("Rule", {name: "?"})
    except SchemaError:
        raise ValueError(
            "cannot name a rule. Use other plain words, as in [reply length]"
        ) from None
    if ("check" in section) == ("question" in section):
        raise ValueError("needs a check or a question. Give it exactly one of them")
    if "check" in section:
        _expect(section, ["principle", "check"])
        return Rule(name, section["principle"], check=_check(section["check"]))
    _expect(section, ["principle", "question", "passes_if"])
    answer = configparser.ConfigParser.BOOLEAN_STATES.get(section["passes_if"].lower())
    if answer is None:
        raise ValueError(f"has passes_if = {section['passes_if']}. Write yes or no")
    return Rule(name, section["principle"], None, _question(section["question"]), answer)


def _check(line: str) -> Check:
    kind, _, argument = line.partition(" ")
    if _name(kind) not in CHECKS:
        raise ValueError(f"has the unknown check {kind!r}. Use one of {', '.join(CHECKS)}")
    try:
        return CHECKS[_name(kind)](argument)
    except ValueError as error:
        raise ValueError(f"has the check {kind}, which {error}") from None


def _question(wording: str) -> str:
    try:
        parts = list(string.Formatter().parse(wording))
    except ValueError:
        raise ValueError("has a lone brace in its question. Close it, or double it") from None
    slots = [(name, spec, how) for _, name, spec, how in parts if name is not None]
    if any(name not in ("reply", "request", "facts") or spec or how for name, spec, how in slots):
        raise ValueError("has an unknown slot in its question. Use {reply}, {request} or {facts}")
    if slots and all(name != "reply" for name, _, _ in slots):
        raise ValueError("never shows the judge the reply. Put {reply} in its question")
    return wording


def _example(section: Mapping[str, str]) -> Example:
    _expect(section, ["request", "draft", "breaks", "reply"], ("facts",))
    breaks = tuple(map(_name, _items(section["breaks"])))
    return Example(
        section["request"], section.get("facts", ""), section["draft"], breaks, section["reply"]
    )
