"""Task files, as people and other tools save them."""

import datetime
import json
import zipfile
from pathlib import Path

import openpyxl
import pytest

from gallery import files, paths
from gallery.bench import columns
from gallery.bench.scorers import BY_CODE
from gallery.bench.tasks import load_tasks
from pickers import SetupError

PUBLIC = paths.ROOT.parent / "shared/data"
SETS = """banking77 bbh clinc150 gsm8k hotpotqa_distractor humaneval mbpp musique squad2 strategyqa svamp
truthfulqa"""
CLEAN = [("Who, then?", ("Zoë",)), ("How many?", ("3",))]


def read(name, content, **named):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_tasks(name, named)


def pairs(tasks):
    return [(task.question, task.answers) for task in tasks]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("t.xlsx")
    return "t.xlsx"


@pytest.mark.parametrize(
    "content",
    [
        'question,answer\n"Who, then?",Zoë\nHow many?,3\n',
        '\ufeffQuestion , Expected Answer\r\n"Who, then?", Zoë\r\n\r\n,\r\nHow many?,3.0\r\n',
        "sep=;\nQuestion\n;;\nquestion;answer;\nWho, then?;Zoë;\nHow many?;3;\n".encode("cp1252"),
        "input\ttarget\nWho, then?\tZoë\ninput\ttarget\nHow many?\t3".encode("utf-16"),
        'input_question,output_answer\n"Who, then?",Zoë\nHow many?,3',
        'user_input,response,reference\n"Who, then?",Bo,Zoë\nHow many?,9,3',
        'question,answer,expected\n"Who, then?",Bo,Zoë\nHow many?,9,3',
        """question,answers\n"Who, then?",['Zoë']\nHow many?,[3]""",
    ],
)
def test_a_csv_file_reads_like_a_clean_one(content):
    assert pairs(read("t.csv", content)) == CLEAN


@pytest.mark.parametrize(
    "rows",
    [
        [{"input": q, "target": list(a)} for q, a in CLEAN],
        [{"input": [{"role": "user", "content": q}], "target": a[0]} for q, a in CLEAN],
        [{"inputs": {"ticket": q}, "outputs": {"reply": a[0]}} for q, a in CLEAN],
        {"examples": [{"query": q, "expectedOutput": a[0]} for q, a in CLEAN]},
        {
            "data": [
                {
                    "paragraphs": [
                        {
                            "context": "P.",
                            "qas": [{"id": q, "question": q, "answers": [{"text": a[0]}]}],
                        }
                    ]
                }
                for q, a in CLEAN
            ]
        },
    ],
)
def test_the_layouts_of_inspect_langsmith_and_squad_are_read(rows):
    assert pairs(read("t.json", json.dumps(rows))) == CLEAN


def test_a_workbook_gives_what_its_cells_show():
    rows = [["Our questions"], [], [None, "Question", "Answer"]]
    answers = [3, 0.1 + 0.2, datetime.date(2026, 5, 3), True, "007", 0, datetime.time(9, 30)]
    path = workbook(Notes=[["Read me"]], Tasks=rows + [[None, "Q?", each] for each in answers])
    tasks = load_tasks(path)
    assert [t.answers[0] for t in tasks] == ["3", "0.3", "2026-05-03", "TRUE", "007", "0", "09:30"]
    assert tasks[0].place == "t.xlsx, sheet Tasks, row 4"


def test_columns_can_be_named_and_the_row_stays_whole():
    named = columns.parse("question=Ask, please,answer=Right reply")
    (task,) = read("t.csv", 'answer,"Ask, please",Right reply\nold,"Line 1\nLine 2",new', **named)
    assert (task.question, task.answers, task.row["answer"]) == ("Line 1\nLine 2", ("new",), "old")


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("ask,reply\nWho?,Bo", r'line 2 has no question, in "ask", "reply".*--columns'),
        ("instruction,input,output\nAdd,1 2,3", r'"instruction", "input", and any could be'),
        ("question,answer,answer\nWho?,Bo,Al", 'line 1 has two columns named "answer"'),
        ("question,answer\nWho?,Bo\nWho, then?,Bo", 'line 3 has "Bo" past the last heading'),
        ('question,answer\n"Who?,Bo\nWhy?,So', "line 2 has a stray or open quote"),
        ('question,answer\n"A\nB",Bo\n,Al', 'line 4 has no question, in "question"'),
        ("question,answer\nWho?,Bo\nWhy?,", "line 3 has no answers"),
        ("question,anwser\nWho?,Bo\n", 'line 2 has no answers, in "question", "anwser"'),
        ("question,answer\nWho?,#N/A", 'line 2 has the error #N/A, in "answer"'),
        ("question;answer\nHow much?;3,5", "3,5, which can be read in two ways"),
        ("question;answer\nHow much?;1.234", "1.234, which can be read in two ways"),
        ("question,answer\nWhen?,03/05/2026", "03/05/2026, which can be read in two ways"),
        ("question,answers\nWho?,['Al' 'Bo']", "line 2 has the list"),
        ("question,answer\n", "has no tasks"),
    ],
)
def test_a_doubtful_file_is_refused_by_line_and_column(content, problem):
    with pytest.raises(SetupError, match=problem):
        [task.require_answers() for task in read("t.csv", content)]


def test_a_doubtful_value_can_be_kept_as_the_message_says():
    assert read("t.csv", 'question;answer\nWhich?;["3,5"]')[0].answers == ("3,5",)


def test_a_doubtful_workbook_is_refused(monkeypatch):
    table = [["question", "answer"], ["Who?", "Bo"]]
    with pytest.raises(SetupError, match=r"several sheets \(Old, New\)"):
        load_tasks(workbook(Old=table, New=table))
    with pytest.raises(SetupError, match="not a workbook"):
        read("t.xlsx", "question,answer\nWho?,Bo")
    with zipfile.ZipFile("t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet", " " * 3_000_000)
    monkeypatch.setattr(files, "MAX_BYTES", 2_000_000)
    with pytest.raises(SetupError, match="over 2 MB"):
        load_tasks("t.xlsx")


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="needs the public data beside the clone")
@pytest.mark.parametrize("name", SETS.split())
def test_public_sets_load_as_they_are(name):
    tasks = load_tasks(PUBLIC / f"{name}.jsonl")
    assert all(task.tests or task.answers is not None for task in tasks)
    for task in tasks:
        BY_CODE["auto"].admit(task)
        for answer in task.answers or () if not task.tests else ():
            assert BY_CODE["auto"].grade(answer, task).score == 1
