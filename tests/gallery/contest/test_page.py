"""report.html, in real Chromium with no network."""

from dataclasses import replace

import pytest

from chromium import page_within
from gallery.contest import bench, page

MARKUP = "</script><img src='http://127.0.0.1:9/x' onerror='document.title=1'><b>$x ${data}</b>"


def small():
    tasks = [{"question": f"{n} {MARKUP}", "answer": "Oslo"} for n in range(4)]
    own = {"steady": lambda q: "Oslo", MARKUP: lambda q: MARKUP + "w" * 200 if q < "2" else "Oslo"}
    return bench(own=own, tasks=tasks)


def opened(report, folder):
    address = report.save(folder).resolve().as_uri()
    with page_within(address) as tab:
        tab.set_viewport_size({"width": 390, "height": 800})
        tab.goto(address)
        yield tab
        assert (tab.strays, tab.errors) == ([], [])


@pytest.mark.live
def test_it_filters_and_opens_by_keyboard_at_390_px_and_shows_text_as_text():
    for tab in opened(small(), "out"):
        tab.keyboard.press("Tab")
        tab.keyboard.press("ArrowDown")
        assert tab.inner_text("#count") == "2 of 4 tasks"
        for _ in range(5):
            tab.keyboard.press("Tab")
        tab.keyboard.press("Enter")
        tab.wait_for_selector("details[open] .reason")
        assert MARKUP in tab.inner_text("details[open] dd")
        assert MARKUP in tab.inner_text("table")
        assert (tab.title(), tab.locator("img").count()) == ("gallery bench", 0)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.live
def test_ten_thousand_runs_open_and_filter():
    report = small()
    many = [replace(run, task=f"{n}-{run.task}") for n in range(1250) for run in report.runs]
    for tab in opened(replace(report, runs=many), "out"):
        tab.select_option("#show", "differ")
        assert tab.inner_text("#count") == "2500 of 5000 tasks"
        tab.click("#more")
        assert tab.locator("article").count() == 100
        tab.fill("#words", "1249-")
        assert tab.inner_text("#count") == "2 of 5000 tasks"


def test_long_texts_are_cut_to_keep_the_page_small(monkeypatch):
    monkeypatch.setattr(page, "ROOM", 5000)
    report = small()
    long = replace(report, runs=[replace(run, answer="w" * 9000) for run in report.runs])
    assert long.save("long").stat().st_size < report.save("short").stat().st_size + 5000
