from types import SimpleNamespace

from gallery.experiments.tree_of_thoughts import EXPERIMENT, MOVES
from gallery.worlds.game24 import Puzzle
from scripted import Chat, Scorer


def test_every_arm_runs_a_puzzle_from_a_file_and_none_is_credited_with_a_false_answer(tmp_path):
    path = tmp_path / "puzzles.jsonl"
    path.write_text('{"id": "a", "numbers": [4, 9, 10, 13]}\n', "utf-8")
    (puzzle,) = EXPERIMENT.load(path)
    for answer, is_right in [("(10 - 4) * (13 - 9)", True), ("6 * 4", False)]:
        arms = EXPERIMENT.arms(SimpleNamespace(writer=Chat(f"Answer: {answer}")))
        solved = {EXPERIMENT.check(puzzle, arm(puzzle, Scorer("yes"))) for arm in arms.values()}
        assert solved == {is_right}


def test_the_worked_games_are_legal():
    for numbers, game in MOVES.items():
        moves = game.splitlines()
        assert all(Puzzle(numbers).is_legal(moves[:n]) for n in range(1, 5))
