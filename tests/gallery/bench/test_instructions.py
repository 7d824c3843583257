import json

import pytest

from gallery.bench import instructions as kinds
from pickers import SetupError


@pytest.mark.parametrize(
    ("rule", "keeps", "breaks"),
    [
        (kinds.no_commas(), "a b", "a, b"),
        (kinds.lower_case(), "it is 5", "It is"),
        (kinds.title(), "<<A>>\nb", "<< >> <b>"),
        (kinds.quoted(), ' "a\nb" ', '"a" b'),
        (kinds.bullets(2), "**Tips**\n* a\n - b", "* a\n* b\n* c"),
        (kinds.keywords(["cat", "Dog"]), "Cats and dogs", "cat"),
        (kinds.forbidden(["cat", "c.t"]), "cats cut", "A Cat."),
        (kinds.postscript("P.S."), "Bye.\nP. S. Call.", "Pass."),
    ],
)
def test_each_kind_is_checked(rule, keeps, breaks):
    assert (rule.check(keeps), rule.check(breaks)) == (True, False)


def loaded(tmp_path, *rows):
    (path := tmp_path / "tasks.jsonl").write_text("\n".join(map(json.dumps, rows)), "utf-8")
    return kinds.load_instructed(path)


def test_only_rows_that_can_be_scored_whole_are_kept(tmp_path):
    known = {"key": 7, "prompt": "Hi", "instruction_id_list": ["punctuation:no_comma"]}
    mixed = {
        "prompt": "Ho",
        "instruction_id_list": ["punctuation:no_comma", "other"],
        "kwargs": [{}, {}],
    }
    (task,) = loaded(tmp_path, known | {"kwargs": [{"keywords": None}]}, mixed)
    assert (task.id, task.question, task.rules[0].name) == ("7", "Hi", "no_commas")
    with pytest.raises(SetupError, match="no row with only"):
        loaded(tmp_path, mixed)
    with pytest.raises(SetupError, match="1 is not laid out"):
        loaded(tmp_path, known)
