import os
import unicodedata
from pathlib import Path

import matplotlib
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from pypdf import PdfWriter

from gallery.tools import documents, formats, index_cache
from gallery.tools.documents import open_documents
from gallery.tools.formats.sections import PASSAGE
from pickers import SetupError
from scripted import WordEmbeddings

NOTES = "# Café Zoë\n\nIt opens at nine.\n\n# Prices\n\nSoup costs €4 – bread is free.\n"
PASSAGES = [
    ("line 3", "Café Zoë: It opens at nine."),
    ("line 7", "Prices: Soup costs €4 – bread is free."),
]


class Counting(WordEmbeddings):
    def __init__(self, fail_after=None):
        self.texts, self.fail_after = [], fail_after

    def embed_documents(self, texts):
        if self.fail_after is not None and len(self.texts) >= self.fail_after:
            raise ConnectionError("down")
        self.texts += [text for text in texts if text != index_cache._PROBE]
        return super().embed_documents(texts)


def save(name, content):
    path = Path("docs", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def pdf(name, *pages):
    """A page of None is a picture with no text, as a scan is."""
    path = save(name, b"")
    with matplotlib.rc_context({"pdf.fonttype": 42}), PdfPages(path) as book:
        for text in pages:
            page = Figure()
            page.text(0.1, 0.5, text) if text else page.figimage([[0, 1], [1, 0]])
            book.savefig(page)
    return path


def indexed(path="docs", embedder=None):
    retriever = open_documents(path, embedder or WordEmbeddings())
    return [(d.metadata["place"], d.page_content) for d in retriever.documents]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("notes.md", NOTES.encode()),
        ("notes.md", NOTES.encode("utf-8-sig")),
        ("notes.md", NOTES.encode("utf-16")),
        ("notes.md", NOTES.encode("utf-16-le")),
        ("notes.md", NOTES.encode("cp1252")),
        ("notes.md", NOTES.replace("\n", "\r\n").encode()),
        ("notes.md", unicodedata.normalize("NFD", NOTES).encode()),
        ("Mes données/Été 2026.TXT", NOTES.encode()),
    ],
)
def test_files_as_people_save_them_give_the_same_passages(name, content):
    save(name, content)
    assert indexed() == PASSAGES


def test_a_search_finds_the_file_and_the_place():
    save("a.md", NOTES)
    pdf("b.PDF", "The mill grinds rye.", "The ferry leaves at noon.")
    page = "<nav>Menu</nav><script>var bees</script><h2>Bees</h2><p>Ira keeps <b>bee</b>s.</p>Hives<!-- x -->"
    save("c.html", page.encode("utf-16"))
    retriever = open_documents("docs", WordEmbeddings(), k=1)
    found = [retriever.invoke(query)[0] for query in ("soup costs", "ferry leaves", "keeps bees")]
    assert [(Path(d.metadata["file"]).name, d.metadata["place"]) for d in found] == [
        ("a.md", "line 7"),
        ("b.PDF", "page 2"),
        ("c.html", 'under "Bees"'),
    ]
    assert found[2].page_content == "Bees: Ira keeps bees. Hives"


def test_a_page_is_read_in_the_encoding_that_it_declares():
    save("a.html", '<meta charset="windows-1251"><p>Привет</p>'.encode("cp1251"))
    assert indexed() == [("top of the page", "Привет")]


@given(st.lists(st.sampled_from(["word", "An end.", "x" * 700, "\n", "\n\n"])))
def test_splitting_loses_nothing_and_each_place_holds_its_passage(parts):
    lines = " ".join(["Start", *parts * 9]).split("\n")
    found = formats.passages(save("a.txt", "\n".join(lines)))
    assert "".join(text for _, text in found).replace(" ", "") == "".join(lines).replace(" ", "")
    for place, text in found:
        first, _, last = place.split()[1].partition("-")
        assert len(text) <= PASSAGE
        assert text in " ".join(" ".join(lines[int(first) - 1 : int(last or first)]).split())


def test_each_unreadable_file_is_named_and_the_rest_go_on(caplog):
    save("good.md", NOTES)
    locked = PdfWriter(clone_from=pdf("locked.pdf", "Secret."))
    locked.encrypt("password")
    locked.write("docs/locked.pdf")
    pdf("scan.pdf", None)
    for name, content in {
        "empty.txt": " \n",
        "torn.pdf": "%PDF-1.4",
        "a.docx": "PK",
        "a.png": "x",
    }.items():
        save(name, content)
    save("binary.txt", bytes(range(1, 256)) + b"\0")
    save(".git/hidden.txt", "Not a document.")
    assert indexed() == PASSAGES
    causes = {
        "locked.pdf": "password",
        "scan.pdf": "scan",
        "empty.txt": "empty",
        "torn.pdf": "not a readable PDF",
        "a.docx": "not a readable Word",
        "a.png": "not text",
        "binary.txt": "not a text file",
    }
    warnings = [r.getMessage() for r in caplog.records if r.name == documents.__name__]
    assert len(warnings) == len(causes)
    for name, cause in causes.items():
        assert any(name in line and cause in line.partition(name)[2] for line in warnings), name


@pytest.mark.skipif(os.name == "nt", reason="makes links and a pipe")
def test_links_in_a_circle_and_pipes_do_not_hang_it():
    save("a.md", NOTES)
    Path("docs/again").symlink_to(Path("docs").resolve())
    Path("docs/gone.txt").symlink_to("nowhere")
    os.mkfifo("docs/pipe.txt")
    assert indexed() == PASSAGES


def test_only_what_changed_is_embedded_again_and_what_is_gone_is_forgotten():
    notes, other, embedder = save("a.md", NOTES), save("b.txt", "A canary."), Counting()
    indexed(embedder=embedder)
    indexed(embedder=embedder)
    assert len(embedder.texts) == 3
    before = notes.stat()
    save("a.md", NOTES.replace("nine", "five"))
    os.utime(notes, ns=(before.st_atime_ns, before.st_mtime_ns))
    other.unlink()
    assert indexed(embedder=embedder) == [
        ("line 3", "Café Zoë: It opens at five."),
        PASSAGES[1],
    ]
    assert embedder.texts[3:] == ["Café Zoë: It opens at five."]
    (cache,) = index_cache.folder_for(Path("docs")).glob("*.sqlite")
    assert b"canary" not in cache.read_bytes()


def test_the_text_of_an_emptied_folder_leaves_the_index():
    note = save("b.txt", "A canary.")
    indexed()
    kept = index_cache.folder_for(Path("docs"))
    (kept / index_cache.ENTITIES).write_bytes(b"canary")
    note.unlink()
    with pytest.raises(SetupError, match="no readable"):
        indexed()
    assert not any(b"canary" in path.read_bytes() for path in kept.iterdir())


@pytest.mark.parametrize("asked", ["KX-4117-B", "kx4117b", "the aster manual"])
def test_a_code_or_a_files_name_is_found_where_vectors_see_no_difference(asked):
    class Blind(WordEmbeddings):
        def embed_query(self, text):
            return [1.0, 0.01 * (len(text) % 7)]

    for n in range(4100, 4180):
        save("aster.txt" if n == 4117 else f"{n}.txt", f"Part KX-{n}-B is {'very ' * (n % 5)}worn.")
    assert "4117" in open_documents("docs", Blind()).invoke(f"What is {asked}?")[0].page_content


def test_another_embedder_or_a_damaged_cache_indexes_again():
    class Reversed(WordEmbeddings):
        def embed_query(self, text):
            return super().embed_query(text)[::-1]

    save("a.md", NOTES)
    indexed()
    assert "Soup" in open_documents("docs", Reversed()).invoke("soup")[0].page_content
    (cache,) = index_cache.folder_for(Path("docs")).glob("*.sqlite")
    cache.write_bytes(b"nonsense" * 1000)
    assert indexed() == PASSAGES


def test_indexing_goes_on_from_where_an_outage_stopped_it():
    save("a.md", "".join(f"# Note {i}\n" for i in range(100)))
    with pytest.raises(SetupError, match="embedder failed"):
        indexed(embedder=Counting(fail_after=index_cache.BATCH))
    embedder = Counting()
    assert len(indexed(embedder=embedder)) == 100
    assert len(embedder.texts) == 100 - index_cache.BATCH


@pytest.mark.parametrize(("name", "size"), [("a.txt", 50_000_001), ("a.pdf", 1_000_000_001)])
def test_too_much_is_refused_before_any_file_is_read(name, size, monkeypatch):
    os.truncate(save(name, ""), size)
    monkeypatch.delattr(formats, "passages")
    with pytest.raises(SetupError, match="which is the limit"):
        indexed()


def test_nothing_to_read_is_an_error():
    for path, cause in {
        "absent": "no file or folder",
        save("a.txt", ""): "empty",
        "docs": "no readable",
    }.items():
        with pytest.raises(SetupError, match=cause):
            indexed(path)
