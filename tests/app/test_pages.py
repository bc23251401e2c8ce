"""The report and the server's page, in Chromium at a phone's width."""

import base64
import json
import shutil
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from sidelight import load
from sidelight.app.server.routes import create_app, listen
from sidelight.corpus.post import load_posts
from sidelight.evaluation.report import axis
from tests.projects import make_project, run_stages
from tests.tiny import SAMPLE, sample_rows, write_rows

pytestmark = pytest.mark.xdist_group("pages")

PICTURE = SAMPLE / "pictures/01.jpg"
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


@pytest.fixture(scope="module")
def many_labels(tiny, tmp_path_factory):
    """A text-only model of 51 labels."""
    folder = tmp_path_factory.mktemp("many")
    files = {
        f"corpus.{split}": write_rows(
            folder / f"{split}.jsonl",
            (
                {
                    "text": f"{split} {n}: {row['text']}",
                    "entities": [{"start": 0, "end": len(split), "label": f"type & {n % 51}"}],
                }
                for n, row in enumerate(sample_rows("train")[:102])
            ),
        )
        for split in ("train", "dev", "test")
    }
    return run_stages(make_project(folder / "p", tiny, "text", files, train__seed=7))


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(viewport={"width": 375, "height": 500}), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog) or dialog.dismiss())
    yield page
    page.close()
    assert problems == []


@contextmanager
def served(model):
    server = uvicorn.Server(uvicorn.Config(create_app(model), log_level="warning"))
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def model(project):
    return load(project / "artifacts/model")


@pytest.fixture(scope="module")
def address(model):
    with served(model) as address:
        yield address


@pytest.fixture
def form(page, address):
    page.goto(address)
    page.fill("#text", "Say hello to Jaguar")
    return page


def send(page):
    page.click("#send")
    expect(page.locator("#result")).to_be_visible(timeout=60_000)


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
    page.select_option("[name=show]", "any")
    expect(page.locator("#count")).to_have_text(f"20 of {len(sample_rows('dev'))}")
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


def test_the_report_marks_what_is_right_wrong_and_missed(project, page):
    page.goto((project / "report/index.html").as_uri() + "#show=any")
    while page.is_visible("#more"):
        page.click("#more")
    gold, found = (
        {(n, e.span, e.label) for n, post in enumerate(load_posts(path)) for e in post.entities}
        for path in (project / f"artifacts/{name}/dev.jsonl" for name in ("posts", "predictions"))
    )

    def marks(version, outcome):
        return page.locator(f".quiet:text-is('{version}') + div .text mark.{outcome}").count()

    assert marks("Predicted", "right") == len(gold & found) > 0
    assert marks("Predicted", "wrong") == len(found - gold) > 0
    assert marks("Gold", "missed") == len(gold - found)


def test_a_report_of_51_labels_narrows_to_a_cell_a_label_and_a_word(many_labels, page):
    page.goto((many_labels / "report/index.html").as_uri())
    expect(page.locator("#about")).to_contain_text("Corpus train.jsonl, preset text, seed 7.")
    expect(page.locator(".quality")).to_contain_text("95% interval")
    history = json.loads((many_labels / "artifacts/curves/history.json").read_bytes())
    expect(page.locator("#kept")).to_contain_text(f"Epoch {history['best_epoch']} of 4 was kept")
    assert "picture" not in " ".join(page.locator("h2, option").all_text_contents())
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.locator(".heat tbody tr").count() == 52
    shown, before = page.locator("article"), page.inner_text("#count")
    assert all(text.startswith("dev") for text in shown.locator(".text").all_inner_texts())

    cell = page.locator(".heat a").first
    cell.click()
    expect(shown).to_have_count(int(cell.inner_text()))
    expect(page.locator("[name=gold]")).to_have_value("type & 0")
    expect(page.locator("#filters")).to_be_in_viewport()
    page.select_option("[name=predicted]", "")
    page.select_option("[name=gold]", "type & 5")
    expect(shown).to_have_count(2)
    page.fill("[name=word]", "DEV 56:")
    expect(shown).to_have_count(1)

    page.goto("about:blank")
    page.go_back()
    expect(page.locator("[name=word]")).to_have_value("DEV 56:")
    expect(shown).to_have_count(1)
    for _ in range(3):
        page.go_back()
    expect(page.locator("[name=gold]")).to_have_value("")
    expect(page.locator("#count")).to_have_text(before)


def test_without_scripts_the_report_says_where_the_posts_are(many_labels, browser):
    page = browser.new_page(java_script_enabled=False)
    page.goto((many_labels / "report/index.html").as_uri())
    assert "artifacts/predictions/dev.jsonl" in page.inner_text("main")
    assert not page.is_visible("#filters") and not page.is_visible("#more")
    page.close()


@pytest.mark.parametrize(
    ("values", "ends"),
    [([74.6, 75.4], (60, 80)), ([3, 91], (0, 100)), ([0, 0], (0, 20)), ([100], (80, 100))],
)
def test_an_axis_of_f1_spans_twenty_points_or_more(values, ends):
    assert axis("dev/entities_f1", values) == ends


def test_the_servers_page(model, form, tmp_path):
    texts = [f"{row['text']} </script>{MARKUP} 😀" for row in sample_rows("train")]
    options = {"image": tmp_path / "scan.tiff", "caption": f"caption {MARKUP}"}
    Image.open(PICTURE).save(options["image"])
    expected = next(
        post for text in texts if (post := model.extract(f"😀 {text}", **options)).relations
    )
    form.fill("#text", expected.text)
    form.fill("#caption", options["caption"])
    form.set_input_files("#picture", options["image"])
    send(form)
    expect(form.locator("#answer .text")).to_be_in_viewport()
    assert form.locator("#answer .box").all_inner_texts() == [""] * 3
    marks = form.locator(".text mark").evaluate_all("marks => marks.map(m => m.firstChild.data)")
    assert marks == [entity.text for entity in expected.entities]
    assert form.locator(".relation").count() == len(expected.relations)
    assert_markup_is_text_and_nothing_overflows(form)

    with form.expect_download() as download:
        form.click("#download")
    saved = download.value.path().read_text("utf-8")
    assert json.loads(saved)["entities"] == expected.to_dict()["entities"]
    form.context.grant_permissions(["clipboard-read", "clipboard-write"])
    form.click("#copy")
    expect(form.locator("#copied")).to_have_text("Copied.")
    assert form.evaluate("navigator.clipboard.readText()") == saved

    form.set_input_files("#picture", SAMPLE / "dev.jsonl")
    form.click("#send")
    expect(form.locator("#problem")).to_contain_text("none of JPEG")


@pytest.mark.parametrize(
    "change",
    [
        lambda page: page.fill("#text", "Another post"),
        lambda page: page.fill("#caption", "a car"),
        lambda page: page.set_input_files("#picture", SAMPLE / "pictures/02.jpg"),
        lambda page: page.click("#remove"),
    ],
    ids=["text", "caption", "picture", "no picture"],
)
def test_no_answer_stands_under_another_input(change, form):
    form.set_input_files("#picture", PICTURE)
    send(form)
    change(form)
    expect(form.locator("#result")).to_be_hidden()

    form.reload()
    form.fill("#text", "Say hello")
    form.route("**/extract", lambda route: None)  # It waits for good.
    with form.expect_request("**/extract"):
        form.click("#send")
    expect(form.locator("#busy")).to_be_visible()
    with form.expect_event("requestfailed"):
        change(form)
    assert not any(map(form.is_visible, ["#busy", "#result"])) and not form.inner_text("#problem")


@pytest.mark.parametrize(
    ("fail", "message"),
    [
        (lambda route: route.abort(), "The server did not answer"),
        (lambda route: route.fulfill(status=502, body="<html>"), "failed, with status 502"),
    ],
)
def test_a_failure_is_told_in_plain_words(fail, message, form):
    form.route("**/extract", fail)
    form.click("#send")
    expect(form.locator("#problem")).to_contain_text(message)
    expect(form.locator("#busy")).to_be_hidden()


@pytest.mark.parametrize("focus", ["#text", "h1"])
def test_a_paste_keeps_both_text_and_picture(focus, form):
    form.context.grant_permissions(["clipboard-read", "clipboard-write"])
    form.evaluate(
        """async (jpeg) => {
            const bytes = Uint8Array.from(atob(jpeg), (c) => c.charCodeAt(0));
            const canvas = new OffscreenCanvas(64, 64);
            canvas.getContext("2d").drawImage(await createImageBitmap(new Blob([bytes])), 0, 0);
            const parts = { "text/plain": "Pasted", "image/png": canvas.convertToBlob() };
            await navigator.clipboard.write([new ClipboardItem(parts)]);
        }""",
        base64.b64encode(PICTURE.read_bytes()).decode(),
    )
    form.fill("#text", "")
    form.click(focus)
    form.keyboard.press("ControlOrMeta+v")
    expect(form.locator("#text")).to_have_value("Pasted")
    assert form.evaluate("byId('picture').files.length") == 1


def test_like_relations_share_a_row_faint_boxes_are_faint_and_colours_stay(form):
    def answer(labels):
        entities = [{"start": n, "end": n + 1, "label": labels[n % 2]} for n in range(100)]
        relations = [
            {"head": head, "tail": tail, "label": "knows", "score": 0.5}
            for head in range(0, 100, 2)
            for tail in range(1, 100, 2)
        ]
        boxes = [{"edges": [0, 0, 1, 1], "label": "car", "score": score} for score in (0.99, 0)]
        fields = {"text": "ab" * 50, "entities": entities, "relations": relations}
        fields |= {"descriptions": [{"boxes": boxes}], "previews": ["data:,"]}
        form.reload()
        form.fill("#text", "ab")
        form.route("**/extract", lambda route: route.fulfill(json=fields))
        send(form)
        return form.locator(".relation mark").evaluate_all(
            "marks => marks.map(mark => getComputedStyle(mark).backgroundColor)"
        )

    colours = answer(["PER", "ORG"])
    assert answer(["ORG", "PER"]) == colours[::-1] != colours
    expect(form.locator(".relation")).to_contain_text("× 2500")
    faint, bold = form.locator(".box").evaluate_all(
        "boxes => boxes.map(box => Number(getComputedStyle(box).opacity))"
    )
    assert faint < 0.2 and bold > 0.95


def test_a_text_only_model_has_no_picture_field_and_an_example(many_labels, page):
    with served(load(many_labels / "artifacts/model")) as address:
        page.goto(address)
        assert page.locator("#picture, #caption, #names").count() == 0
        expect(page.locator("#send")).to_be_in_viewport()
        page.click("#example")
        expect(page.locator("#answer")).to_contain_text("to study at", timeout=60_000)


def test_a_model_of_relations_takes_the_entities(trained, page):
    model = load(trained("relations") / "artifacts/model")
    post = next(filter(lambda post: post.relations, model.extract_all(sample_rows("train"))))
    with served(model) as address:
        page.goto(address)
        page.fill("#text", post.text)
        page.fill("#names", "\n".join(entity.text for entity in post.entities))
        send(page)
        assert page.locator(".relation").count() == len(post.relations)
        page.fill("#names", "Nobody")
        page.click("#send")
        expect(page.locator("#problem")).to_have_text("Nobody is not in the post.")
