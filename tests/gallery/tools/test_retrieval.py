import pytest

from gallery.tools.retrieval import FaissRetriever
from gallery.tools.search import HybridRetriever
from scripted import WordEmbeddings


def test_the_nearest_come_first_and_ties_go_by_position():
    texts = ["tax law", *["red cat"] * 30, "cat"]
    found = FaissRetriever.over(texts, WordEmbeddings(), k=3).invoke("cat")
    assert [(d.id, d.metadata["similarity"]) for d in found] == [
        ("31", 1),
        ("1", 0.7071),
        ("2", 0.7071),
    ]


@pytest.mark.parametrize("retriever", [FaissRetriever, HybridRetriever])
def test_a_small_or_empty_corpus_gives_what_it_has(retriever):
    assert len(retriever.over(["a"], WordEmbeddings()).invoke("", k=9)) == 1
    assert retriever.over([], WordEmbeddings()).invoke("a") == []


def test_texts_in_memory_are_searched_by_their_words_too():
    texts = ["The pump is dry: E-4117", "The lid is open: E-4118"]
    assert HybridRetriever.over(texts, WordEmbeddings()).invoke("e4118")[0].id == "1"
