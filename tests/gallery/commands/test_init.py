from pathlib import Path

import pytest

from gallery.cli import main
from gallery.suite.catalogue import lessons


def test_it_copies_every_notebook_and_never_overwrites_an_edit(capsys):
    assert main(["init", "my copy"]) == 0
    assert len(list(Path("my copy").glob("*.ipynb"))) == len(lessons()) + 2
    Path("my copy/25_self_rag.ipynb").write_bytes(b"mine")
    Path("my copy/01_reflection.ipynb").unlink()
    assert main(["init", "my copy"]) == 0
    assert Path("my copy/25_self_rag.ipynb").read_bytes() == b"mine"
    assert "Copied 1 notebooks" in capsys.readouterr().out
    assert main(["init", "my copy/25_self_rag.ipynb"]) == 2


@pytest.mark.live
def test_the_starter_notebook_runs_live():
    assert main(["init", "."]) == 0
    assert main(["run", "starter.ipynb", "--limit", "3"]) == 0
