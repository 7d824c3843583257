import pytest

from gallery.worlds.arithmetic import adds_up


@pytest.mark.parametrize(
    "text",
    [
        "She earns 5 * $12 = $60.",
        "That is 10 / 3 = 3.33 each, or 10 / 3 = 3.",
        "1,200 + 300 = 1,500",
        "2 hours + 3 * 2 = 8",
        "3x + 2 * 2 = 10",
        "2 x 3 + 1 = 7",
        "2 * 3 = 3 + 3 = 6",
        "20% * 50 = 10, and 1 / 4 = 25%",
        "3 / 2 = 1 1/2",
        "2^3 + 1 = 9",
        "1 / 0 = 5",
        "x = 4",
    ],
)
def test_what_is_right_or_cannot_be_checked_passes(text):
    assert adds_up(text)


@pytest.mark.parametrize(
    "text",
    ["3 * 4 = 13", "So 1 + 1 = 2, and $6 × 7 = $48.", "It is (2 + 3) x 2 = 8 pens", "10/4 = 2.2"],
)
def test_a_wrong_sum_is_caught(text):
    assert not adds_up(text)
