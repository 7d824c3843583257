"""Each picture takes a user's own run, whole or failed."""

from importlib import import_module

import matplotlib.pyplot as plt
import pytest
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda

from gallery import teaching
from strong import Strong, ToolChat

CHECKED = {"checker": lambda task, answer: {"costs $5 or $6": False}}
FOUND = {"retriever": RunnableLambda(lambda query: [Document("It costs $5 or $6.")])}
PICTURES = {
    "tree_of_thoughts": (teaching.plot_thoughts, {}, "4 metres"),
    "debate": (teaching.plot_debate, {}, "4 metres"),
    "lats": (teaching.plot_search, CHECKED, "costs $5 or $6"),
    "reflexion": (teaching.plot_trials, CHECKED, "costs $5 or $6"),
    "self_rag": (teaching.plot_passages, FOUND, "support: full"),
}


@pytest.fixture
def words(monkeypatch):
    """All the text on the pictures that were shown."""
    seen = []

    def show():
        plt.gcf().canvas.draw()
        seen.extend(text.get_text() for text in plt.gca().texts)
        plt.close()

    monkeypatch.setattr(plt, "show", show)
    return seen


@pytest.mark.parametrize("name", PICTURES)
@pytest.mark.parametrize("budget", [None, 1])
def test_a_run_is_drawn_however_it_ended(name, budget, words):
    plot, needs, shown = PICTURES[name]
    build = import_module(f"gallery.architectures.{name}").build
    for model in (ToolChat(RuntimeError("down")), Strong()):
        plot(build(model=model, max_calls=budget, **needs).invoke({"task": "How high?"}))
    assert budget or any(shown in text for text in words)


def test_a_revision_marks_what_went(words):
    teaching.plot_revision("It will cure you", "It may help you")
    assert words == ["It", "[-will", "cure-]", "may", "help", "you"]
