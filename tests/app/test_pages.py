"""The report and the server's page, in Chromium at a phone's width."""

import shutil
import threading

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from sidelight import load
from sidelight.app.server.routes import create_app, listen
from tests.projects import make_project, run_stages
from tests.tiny import SAMPLE, sample_rows, write_rows

MARKUP = "<img src=x onerror=alert(1)>"
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def project(tiny, tmp_path_factory):
    """Markup in texts, labels, captions and file names."""
    folder = tmp_path_factory.mktemp("markup")
    (folder / "pictures").mkdir()
    for picture in (SAMPLE / "pictures").iterdir():
        shutil.copyfile(picture, folder / "pictures" / f"<b>{picture.name}")
    (folder / "captions").write_text(
        "".join(f"<b>{n:02}.jpg :caption {MARKUP}\n" for n in range(1, 61))
    )

    def marked_up(row):
        labelled = {
            key: [item | {"label": f"<u>{item['label']}"} for item in row[key]]
            for key in ("entities", "relations")
        }
        return (
            row
            | labelled
            | {
                "text": row["text"] + " </script>" + MARKUP,
                "image": "<b>" + row.get("image", "01.jpg"),
            }
        )

    files = {
        f"corpus.{s}": write_rows(folder / s, map(marked_up, sample_rows(s)))
        for s in ("train", "dev", "test")
    }
    files |= {"corpus.images": folder / "pictures", "captions.file": folder / "captions"}
    return run_stages(make_project(folder / "p", tiny, "both", files, train__epochs=8))


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page, problems = browser.new_page(viewport={"width": 375, "height": 700}), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog) or dialog.dismiss())
        yield page
        browser.close()
    assert problems == []


def assert_markup_is_text_and_nothing_overflows(page):
    for shown in ("</script>" + MARKUP, "<u>", "caption " + MARKUP):
        assert shown in page.locator("main").inner_text()
    assert page.locator("b, u, img[src=x]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.wait_for_function("() => document.querySelector('.frame img').naturalWidth > 0")


def test_the_report(project, page):
    report, requests = project / "report/index.html", []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    assert_markup_is_text_and_nothing_overflows(page)
    expect(page.locator("main")).to_contain_text("<b>")
    assert page.locator("#gates tbody td").count() == 2 * 12
    assert page.locator("svg.curve").count() == 10
    expect(page.locator(".verdict").first).to_contain_text("against this model without them")
    assert min(page.locator(drawn).count() for drawn in (".box", ".match", "mark")) > 0
    page.select_option("#filter", "any")
    expect(page.locator("#count")).to_have_text("20 of 72")
    page.click("#more")
    expect(page.locator("article")).to_have_count(40)
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]


def test_the_report_keeps_to_its_budget(project, tmp_path, monkeypatch):
    monkeypatch.setattr("sidelight.evaluation.cases.BUDGET_BYTES", 50_000)
    copy = run_stages(shutil.copytree(project, tmp_path / "p"), "evaluate")
    assert (
        (copy / "report/index.html").stat().st_size
        < 100_000
        < (project / "report/index.html").stat().st_size
    )


def test_the_servers_page(project, page):
    model = load(project / "artifacts/model")
    texts = [f"{row['text']} </script>{MARKUP} 😀" for row in sample_rows("train")]
    options = {"image": SAMPLE / "pictures/01.jpg", "caption": f"caption {MARKUP}"}
    expected = next(
        post for text in texts if (post := model.extract(f"😀 {text}", **options)).relations
    )
    server = uvicorn.Server(uvicorn.Config(create_app(model), log_level="warning"))
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            page.goto(f"http://127.0.0.1:{listener.getsockname()[1]}")
            page.fill("#text", expected.text)
            page.fill("#caption", options["caption"])
            page.set_input_files("#picture", options["image"])
            page.click("#send")
            expect(page.locator("#answer .box")).to_have_count(3, timeout=60_000)
            marks = page.locator(".text mark").evaluate_all(
                "marks => marks.map(m => m.firstChild.data)"
            )
            assert marks == [entity.text for entity in expected.entities]
            assert page.locator(".relation").count() == len(expected.relations)
            assert_markup_is_text_and_nothing_overflows(page)

            page.set_input_files("#picture", SAMPLE / "dev.jsonl")
            page.click("#send")
            expect(page.locator("#problem")).to_contain_text("none of JPEG")
        finally:
            server.should_exit = True
            thread.join()
