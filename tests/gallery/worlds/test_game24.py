import pytest

from gallery.worlds.game24 import Puzzle, from_record, solvable
from pickers import SetupError

PUZZLE = Puzzle((4, 9, 10, 13))


def test_a_puzzle_that_needs_fractions_is_solved_exactly():
    puzzle, thoughts = Puzzle((3, 3, 8, 8)), []
    for _ in range(3):
        thoughts += [
            next(m for m in puzzle.moves(thoughts) if solvable(puzzle.hand([*thoughts, m])))
        ]
    assert puzzle.is_legal([*thoughts, *puzzle.moves(thoughts)])


@pytest.mark.parametrize(
    "thoughts",
    [
        ["4 + 9 = 14"],
        ["4 + 4 = 8"],
        ["Hmm."],
        ["Answer: 24"],
        ["4 + 9 = 13", "13 + 13 = 26", "26 - 10 = 16"],
    ],
)
def test_an_illegal_move_a_false_answer_and_a_dead_end_are_rejected(thoughts):
    assert not PUZZLE.is_legal(thoughts)


def test_two_routes_to_one_hand_are_the_same():
    assert PUZZLE.left(["4 + 9 = 13"]) == PUZZLE.left(["So 9 + 4 = 13 (left: 1)"]) == "10 13 13"


@pytest.mark.parametrize("answer", ["(10 - 4) * (13 - 9)", "`(13−9) × (10−4) = 24`"])
def test_the_checker_accepts_a_solution(answer):
    assert PUZZLE.is_right(answer)


@pytest.mark.parametrize(
    "answer",
    [None, "", "24", "6 * 4", "4 + 9 + 10 + 13", "(10 - 4) * 4", "4 / (9 - 9)", "9 ** 13", "(4"],
)
def test_the_checker_rejects_the_rest(answer):
    assert not PUZZLE.is_right(answer)


@pytest.mark.parametrize("numbers", [[4, 9, 10, 13], ["4", 9.0, 10, 13], "4, 9 10 13"])
def test_numbers_are_read_as_people_write_them(numbers):
    assert from_record("line 1", {"numbers": numbers}).numbers == PUZZLE.numbers


@pytest.mark.parametrize(
    "numbers", [None, 24, [4, 6], [4.5, 9, 10, 13], [True, 1, 4, 6], [-4, 9, 10, 13], [1, 1, 1, 1]]
)
def test_a_bad_puzzle_is_refused_with_its_place(numbers):
    with pytest.raises(SetupError, match="line 7"):
        from_record("line 7", {"numbers": numbers})
