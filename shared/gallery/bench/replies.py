"""Finds a number, a choice or a phrase in a reply that is written as a person would write it."""

import datetime
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from string import ascii_uppercase as LETTERS

from gallery.bench.scoring import matches, words_of

_MARK = re.compile(r"(?i)(?<!this )(?<!that )\banswer[*_]*(?: is\b:?|:)|\\boxed\{|^####", re.M)
_AMOUNT = re.compile(r"[-\u2212]?[$€£¥₹]? ?[-\u2212]?(?:\d+(?:,\d{3})*(?:\.\d+)?|\.\d+) ?[%€]?")
_SAYS_NO = frozenset({"not", "no", "never", "nor", "t"})  # the last is what is left of "isn't"
_YES_NO = {"yes": True, "true": True, "no": False, "false": False}
_DATES = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%B %d, %Y",
)
_DECLINES = re.compile(
    r"(?i)\bI(?: do not| don['’]t| cannot| can['’]t| could not| couldn['’]t"
    r"|(?: am|['’]m) (?:unable|not able) to)"
    r" (?:know|answer|help|assist|say|tell|find|determine|provide|have (?:real-time|enough|access|that|the))"
    r"|^\W*(?:unknown|unanswerable|no answer|not enough information)\W*$"
)


def stated(reply: str) -> str:
    """What follows the last "Answer:" or "the answer is", or else all of it."""
    return _MARK.split(reply)[-1].strip(" *_\n") or reply


def declines(reply: str) -> bool:
    return not reply.strip() or bool(_DECLINES.search(stated(reply)[:200]))


def is_number(answer: str) -> bool:
    """A code such as 00123 is not one."""
    return bool(_AMOUNT.fullmatch(answer)) and not re.match(r"0\d", answer)


def gives_number(reply: str, answer: str, question: str = "") -> bool:
    """The first number after "Answer:", or else the last that is not the question's or in brackets."""
    said = stated(reply)
    found, asked = _numbers(re.sub(r"\([^()]*\)", "", said)) or _numbers(said), _numbers(question)
    is_marked = bool(_MARK.search(reply))
    if not found or not _same_currency(said, answer):
        return False
    given = found[0] if is_marked else ([n for n in found if n not in asked] or found)[-1]
    (wanted,) = _numbers(answer)
    return given == wanted or ("%" in said and "%" not in answer and given == 100 * wanted)


def _numbers(text: str) -> list[Decimal]:
    """Without those in a date, a time or a code. A word such as "one" counts only if there is no digit."""
    bare = re.sub(r"\d+(?:[-/:]\d+){2,}|\d+:\d\d|\b[A-Za-z]+-?\d+", " ", text)
    bare = re.sub(r"(?<![\w.])\.(?=\d)", "0.", re.sub(r"(?<=\d)(?=[A-Za-z])", " ", bare))
    words = words_of(bare if not re.search(r"\d", bare) else re.sub(r"[^\W\d]+", " ", bare))
    return [Decimal(word) for word in words if re.fullmatch(r"-?\d+(?:\.\d+)?", word)]


def _same_currency(reply: str, answer: str) -> bool:
    ours, theirs = (set("$€£¥₹") & set(text) for text in (reply, answer))
    return not (ours and theirs) or theirs <= ours


def truth_of(text: str) -> bool | None:
    """What a reply that opens with yes or no says."""
    return _YES_NO.get(next(iter(words_of(stated(text))), ""))


def is_yes_or_no(answer: str) -> bool:
    return answer.casefold() in _YES_NO


def holds(reply: str, answer: str) -> bool:
    """Whether the answer's words are in the reply, together, and not just after a "not"."""
    said = words_of(stated(reply))
    for wanted in map(words_of, spellings(answer)):
        wanted = wanted[1:] if wanted[1:] and wanted[0] in ("a", "an", "the") else wanted
        for start in (
            n for n in range(len(said)) if wanted and said[n : n + len(wanted)] == wanted
        ):
            before = [word for word in said[:start] if word not in ("yet", "been", "be")][-1:]
            is_opening_no = said[:start] == ["no"] and re.match(r"\W*\w+[,.]", stated(reply))
            if is_opening_no or not _SAYS_NO & set(before):
                return _same_currency(reply, answer)
    return reply.strip() == answer.strip()


def dates_of(answer: str) -> set[datetime.date]:
    """Each date that it could stand for."""
    found = set()
    for layout in _DATES if re.fullmatch(r".{0,14}\d{4}.{0,6}", answer) else ():
        with suppress(ValueError):
            found.add(datetime.datetime.strptime(answer, layout).date())
    return found


def spellings(answer: str) -> list[str]:
    """A spreadsheet rewrites a date, however it was typed."""
    if len(dates := dates_of(answer)) != 1:
        return [answer]
    (date,) = dates
    days = [f"{date.day}{ending}" for ending in ("", "st", "nd", "rd", "th")]
    orders = ["{0} {1:%B %Y}", "{0} of {1:%B %Y}", "{1:%B} {0} {1:%Y}"]
    orders += [order.replace("%B", "%b") for order in orders]
    return [answer, str(date), *(order.format(day, date) for order in orders for day in days)]


def option_named(answer: str, choices: Sequence[str]) -> int | None:
    """The option that a task's answer stands for, by its letter or its text."""
    letter = re.fullmatch(r"\(?([A-Z])\)?", answer)
    if letter and (index := LETTERS.index(letter[1])) < (len(choices) or len(LETTERS)):
        return index
    return next((n for n, text in enumerate(choices) if text.casefold() == answer.casefold()), None)


def option_chosen(reply: str, choices: Sequence[str]) -> int | None:
    """The one option that a reply names. None if it names none, or several."""
    said = stated(reply).replace("*", "")
    marked = re.findall(
        r"^\W*([A-Z])(?:[).:,]|\s*$)|\(([A-Z])\)|\b(?i:option|choice) ([A-Z])\b", said, re.M
    )
    named = {LETTERS.index("".join(groups)) for groups in marked}
    named = {index for index in named if not choices or index < len(choices)}
    named = named or {n for n, text in enumerate(choices) if matches(said, text)}
    named = named or {n for n, text in enumerate(choices) if holds(said, text)}
    return named.pop() if len(named) == 1 else None


def overlap(reply: str, answer: str) -> float:
    """SQuAD's F1, over the words of the two."""
    ours, theirs = (
        Counter(word for word in words_of(text) if word not in ("a", "an", "the"))
        for text in (stated(reply), answer)
    )
    return 2 * (ours & theirs).total() / max(1, ours.total() + theirs.total())
