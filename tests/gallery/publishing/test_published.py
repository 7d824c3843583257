from gallery.publishing import published, scoreboard


def test_every_lesson_reports_on_a_seed_that_the_scoreboard_explains():
    rows = published.page(scoreboard.shipped()).splitlines()
    for lesson in scoreboard.shipped():
        row = next(row for row in rows if lesson.path.name in row)
        assert lesson.seed == (published.SECOND_SEED if "†" in row else published.FIRST_SEED)


def test_of_two_equal_rivals_the_scoreboard_shows_the_one_that_is_not_beaten():
    lesson, row = next(iter(scoreboard.shipped().items()))
    arms = {name: row["arms"][name] for name in ("architecture", "baseline")}
    arms["beaten"] = {"accuracy": 0.6, "lead": [0.04, 0.31], "verdict": "win"}
    arms["close"] = {"accuracy": 0.6, "lead": [-0.02, 0.37], "verdict": "inconclusive"}
    assert "close, 60%; the architecture **ties**" in scoreboard.table(
        {lesson: row | {"arms": arms}}
    )
