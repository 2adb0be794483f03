import shutil

import pytest
from PIL import Image

from imagine.report.table import Table
from tests.support.datasets import number_of, right_answer, wrong_answer

HOSTILE = "</script><img src=x onerror=\"document.title='ran'\"> <answer>A</answer>"


@pytest.fixture
def finished(benchmark, run, server):
    def script(asked):
        if number_of(asked) == 0:
            return HOSTILE
        return (
            right_answer(asked)
            if "step by step" in asked.text or number_of(asked) not in (1, 2, None)
            else wrong_answer(asked)
        )

    server.script = script
    return run(benchmark, "--strategy", "cot")


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not chromium:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        yield browser.new_context(offline=True).new_page()
        browser.close()


@pytest.mark.parametrize("embedded", [True, False])
def test_the_page_opens_from_disk_filters_by_keyboard_and_keeps_text_as_text(
    finished, page, cli, monkeypatch, embedded
):
    from playwright.sync_api import expect

    if not embedded:
        monkeypatch.setattr("imagine.report.page._EMBEDDED_UP_TO_BYTES", 0)
        (finished.folder / "report.html").unlink()
        assert cli("report", finished.folder).status == 0
    faults = []
    page.on("pageerror", faults.append)
    page.on("requestfailed", faults.append)
    page.goto((finished.folder / "report.html").as_uri())
    expect(page.locator("#count")).to_contain_text("of 36")
    expect(page.locator(".verdict").first).to_contain_text("cot:")
    page.wait_for_function("() => [...document.images].every((image) => image.naturalWidth > 0)")
    assert page.locator(".mark.gold").count() == page.locator(".mark.predicted").count() > 0

    page.locator("#task").focus()
    page.keyboard.press("ArrowDown")
    expect(page.locator("#count")).to_contain_text("of 24")
    replies = []
    for first in (11, 21):
        replies += page.locator(".reply").all_text_contents()
        page.locator("#next").press("Enter")
        expect(page.locator("#count")).to_contain_text(f"{first}\u2013")
    assert HOSTILE in replies + page.locator(".reply").all_text_contents() and page.title() != "ran"

    page.locator("#category").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#count")).to_contain_text("of 2")
    assert sorted(page.locator(".question").all_text_contents()) == ["Question 1?", "Question 2?"]
    page.locator("button.picture").first.press("Enter")
    expect(page.locator("#zoom img")).to_be_visible()
    assert not faults


def test_figures_for_a_paper(finished, cli, tmp_path):
    ids = [flag for line in finished.lines[:4:2] for flag in ("--question", line["id"])]
    assert (
        cli("figure", finished.folder).status
        == cli("figure", finished.folder, *ids, "--out", tmp_path / "q.png").status
        == 0
    )
    assert (finished.folder / "figure.pdf").read_bytes().startswith(b"%PDF") and Image.open(
        tmp_path / "q.png"
    ).width > 2000
    assert cli("figure", finished.folder, "--question", "nothing").status == 2


def test_text_stays_text_in_every_form(capsys):
    table = Table("t", ["name", "score"], [["=SUM(A1) | <b> \\input{x} 5% [red]\x1b[2J", "-1.5"]])
    table.print()
    assert "[red]\\x1b[2J" in capsys.readouterr().out
    assert table.csv().splitlines()[1].startswith("'=SUM") and table.csv().endswith(",-1.5\n")
    assert (
        r"\textbackslash{}input\{x\} 5\%" in table.latex()
        and r"\| &lt;b&gt;" in table.markdown()
        and "<b>" not in table.html()
    )
