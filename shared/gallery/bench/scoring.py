"""Whether a reply gives the right short answer. docs/measuring.md states the rule."""

import re
import unicodedata
from decimal import Decimal

_NUMBER = re.compile(r"-?[\d,.]*\d")
_CURRENCIES = frozenset("$€£¥₹")
_SIGNS = frozenset("<>≤≥≠")
_ARTICLES = frozenset({"a", "an", "the"})
_FILLER = (
    "answer is are was were has have it he she they his her its their s "
    "in on at by for of from to as"
)
_HEDGES = frozenset({"and", "or", "not", "no", "nor", "never"})
_SPELT = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty"
)
_DIGITS = {word: str(number) for number, word in enumerate(_SPELT.split())}
_WORD = re.compile(
    r"(?:(?<!\w)-)?\d+(?:,\d{3})*(?:\.\d+)?(?!\w)"
    r"|(?<![^\W_])[^\W\d_]{1,2}(?:\+\+?|#|-)(?![\w-])"  # C++, C#, A-, AB+
    r"|(?:[^\W_]|[\u0900-\u0963\u0981-\u0dff\u0e31-\u0e4e])+"  # with Indic and Thai vowel signs
    r"|[<>≤≥≠]=?"
)


def matches(reply: str, answer: str, question: str = "") -> bool:
    """Whether a reply gives this answer and no other, ignoring case, accents and a leading article.

    Around the answer it may have only filler and the question's own words, so a list fails.
    """
    said, wanted, asked = words_of(reply), words_of(answer), words_of(question)
    if len(wanted) > 1 and wanted[0] in _ARTICLES:
        wanted = wanted[1:]
    ours, theirs = _CURRENCIES & set(reply), _CURRENCIES & set(answer)
    if ours and theirs and ours != theirs:
        return False
    if said == wanted:
        return bool(wanted) or reply.strip() == answer.strip()
    extra = without(said, wanted)
    if extra is None or (said[-1] == "a" != wanted[-1]):  # vitamin A is not vitamin
        return False
    offers_choice = without(asked, wanted) is not None
    echoes = set() if offers_choice or re.search(r"[,;/\n]\s*\D", reply.strip()) else set(asked)
    harmless = {*_FILLER.split(), *_ARTICLES} | {
        word for word in echoes - _HEDGES - _SIGNS if not _NUMBER.fullmatch(word)
    }
    return all(word in harmless or word.removesuffix("s") in harmless for word in extra)


def plain_number(text: str) -> str:
    digits = f"{Decimal(text.replace(',', '')):f}"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def words_of(text: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", text.casefold().replace("\u2212", "-"))
    unaccented = re.sub(
        "(?<=[a-z])[\u0300-\u036f]+", "", letters
    )  # elsewhere a mark may make a letter
    words = _WORD.findall(re.sub(r"-[$€£¥₹]", "-", unicodedata.normalize("NFC", unaccented)))
    return [plain_number(w) if _NUMBER.fullmatch(w) else _DIGITS.get(w, w) for w in words]


def without(words: list[str], part: list[str]) -> list[str] | None:
    """The words left when the first run of `part` is taken out, or None if there is none."""
    for start in range(len(words) - len(part) + 1):
        if part and words[start : start + len(part)] == part:
            return words[:start] + words[start + len(part) :]
    return None
