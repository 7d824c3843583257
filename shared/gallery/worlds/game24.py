"""The Game of 24: use four numbers once each, with + - * / and brackets, to make 24."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from gallery.worlds.arithmetic import PLAIN_SIGNS, SIGNS, value_of
from pickers import SetupError

TARGET = 24
LARGEST = 999
_MOVE = re.compile(r"([\d/]+) +([-+*/]) +([\d/]+) *= *([\d/]+)")


class Term(NamedTuple):
    """A number on the table, and how it was made."""

    value: Fraction
    expression: str


Hand = tuple[Term, ...]


@dataclass(frozen=True)
class Puzzle:
    """A thought is a move, such as "4 + 9 = 13", or else "Answer:" and the whole expression."""

    numbers: tuple[int, ...]
    id: str = ""

    @property
    def question(self) -> str:
        listed = " ".join(map(str, self.numbers))
        return f"Use each of the numbers {listed} once, with + - * / and brackets, to make 24."

    def hand(self, thoughts: Sequence[str]) -> Hand | None:
        """The numbers left, smallest first. None if a move was illegal."""
        hand = tuple(sorted(Term(Fraction(n), str(n)) for n in self.numbers))
        for thought in thoughts:
            move = _MOVE.search(thought.translate(PLAIN_SIGNS))
            if not (move and (hand := dict(_moves(hand)).get(_spelt(*move.groups()), ()))):
                return None
        return hand

    def left(self, thoughts: Sequence[str]) -> str:
        """Equal for states with the same future."""
        return _listed(self.hand(thoughts) or ()) or thoughts[-1]

    def is_legal(self, thoughts: Sequence[str]) -> bool:
        if "Answer:" in thoughts[-1]:
            return self.is_right(thoughts[-1].rpartition("Answer:")[2])
        hand = self.hand(thoughts)
        return hand is not None and (len(hand) > 1 or hand[0].value == TARGET)

    def moves(self, thoughts: Sequence[str]) -> list[str]:
        hand = self.hand(thoughts) or ()
        if len(hand) == 1:
            return [f"Answer: {hand[0].expression[1:-1]}"]
        return [f"{move} (left: {_listed(after)})" for move, after in dict(_moves(hand)).items()]

    def is_right(self, answer: object) -> bool:
        """Whether an expression uses each number once and equals 24 exactly."""
        text = re.sub(r"=\s*24[\s.]*$", "", str(answer).translate(PLAIN_SIGNS).strip("` \n"))
        used = sorted(re.findall(r"[\d.]+", text))
        return used == sorted(map(str, self.numbers)) and value_of(text) == TARGET


def _listed(hand: Hand) -> str:
    return " ".join(str(term.value) for term in hand)


def _spelt(a: object, sign: str, b: object, value: object) -> str:
    return f"{a} {sign} {b} = {value}"


def _moves(hand: Hand) -> Iterator[tuple[str, Hand]]:
    """A negative number is never needed on the way to a positive one, so none is made."""
    for (i, a), (j, b) in itertools.permutations(enumerate(hand), 2):
        rest = [term for k, term in enumerate(hand) if k not in (i, j)]
        for sign, apply in SIGNS.items():
            if (sign == "/" and b.value == 0) or (value := apply(a.value, b.value)) < 0:
                continue
            made = Term(value, f"({a.expression} {sign} {b.expression})")
            yield _spelt(a.value, sign, b.value, value), tuple(sorted([*rest, made]))


def solvable(hand: Hand) -> bool:
    """Whether the hand can still make 24, by trying everything."""
    if len(hand) == 1:
        return hand[0].value == TARGET
    return any(solvable(after) for _, after in _moves(hand))


def from_record(place: str, record: Mapping[str, Any]) -> Puzzle:
    """The puzzle in one line of a task file. `numbers` is a list, or text such as "4 9 10 13"."""
    given = record.get("numbers")
    items = re.findall(r"[^\s,;]+", given) if isinstance(given, str) else given
    numbers = [_whole(item) for item in items] if isinstance(items, list) else []
    if len(numbers) != 4 or not all(0 <= number <= LARGEST for number in numbers):
        raise SetupError(
            f'{place}: "numbers" is not four whole numbers from 0 to {LARGEST}. '
            'Write it as {"numbers": [4, 9, 10, 13]}.'
        )
    puzzle = Puzzle(tuple(numbers), str(record.get("id", numbers)))
    if not solvable(puzzle.hand([]) or ()):
        raise SetupError(f"{place}: {numbers} cannot make 24. Correct the puzzle or remove it.")
    return puzzle


def _whole(item: object) -> int:
    """4, 4.0 and "4" are all 4. Anything else is -1."""
    match = re.fullmatch(r"([0-9]{1,9})(\.0*)?", str(item).strip())
    return int(match[1]) if match else -1
