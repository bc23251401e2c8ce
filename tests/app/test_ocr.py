"""The text in a picture, with RapidOCR's real models."""

import csv
import io
import json
import socket

import pytest
from fastapi.testclient import TestClient
from PIL import Image, ImageDraw, ImageFont

from sidelight import load
from sidelight.app.server.routes import create_app
from sidelight.corpus.post import Post
from sidelight.corpus.settings import SPLITS
from sidelight.features.extractors.ocr import Ocr
from sidelight.features.record import ImageInput, texts_of
from sidelight.features.spec import ExtractorSpec
from tests.projects import make_project, run_stages, sidelight
from tests.tiny import write_rows

LINES = ["Ravi Menon joins Summit Air", "as head of design"]


def drawn(path, lines=LINES):
    image = Image.new("RGB", (500, 160), "white")
    ImageDraw.Draw(image).multiline_text(
        (20, 20), "\n".join(lines), "black", ImageFont.load_default(28), spacing=16
    )
    image.save(path)
    return path


@pytest.fixture(autouse=True)
def no_connections(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("It tried to connect."))


def test_odd_pictures_hold_no_text():
    sizes = [(1, 1), (2048, 1), (3, 900), (2048, 16), (16, 2048), (300, 200)]
    extract = ExtractorSpec.resolve("ocr", Ocr()).load()
    assert not any(map(texts_of, extract([ImageInput(Image.new("RGB", size)) for size in sizes])))


def test_every_interface_finds_the_names_in_a_screenshot_with_a_text_only_model(trained, tmp_path):
    folder, picture = trained("text") / "artifacts/model", drawn(tmp_path / "a.png")
    model = load(folder, ocr=True)
    post = model.extract("Look", picture)
    assert post.image_text == "\n".join(LINES)
    assert post.image_entities == model.extract(post.image_text).entities != ()
    assert post.entities == load(folder).extract("Look", picture).entities
    assert load(folder).extract("Look", picture).image_text is None
    surest = model.extract("Look", picture, min_score=1).image_entities
    assert surest == tuple(e for e in post.image_entities if e.score == 1) != post.image_entities
    assert model.extract(
        "Look", [picture, drawn(tmp_path / "b.png", ["Oslo"])]
    ).image_text.endswith("design\n\nOslo")

    with TestClient(create_app(model), "http://localhost") as client:
        served = client.post(
            "/extract", data={"text": "Look"}, files={"image": picture.read_bytes()}
        )
    assert Post.from_dict(served.json()).image_entities == post.image_entities
    rows = [{"text": "Look", "image": "a.png", "image_text": "mine"}, {"text": "No picture"}]
    options = ["predict", folder, "--ocr", "--input", write_rows(tmp_path / "posts", rows)]
    first, second = (
        Post.from_dict(json.loads(line)) for line in sidelight(*options).out.splitlines()
    )
    assert (first.image_entities, first.extra["original_image_text"]) == (
        post.image_entities,
        "mine",
    )
    assert (second.image_text, second.image_entities) == ("", ())
    table = csv.DictReader(io.StringIO(sidelight(*options, "--format", "csv").out))
    assert [
        (row["text"], row["image_text"], row["original_image_text"])
        for row in table
        if row["kind"] == "image_entity"
    ] == [(entity.text, post.image_text, "mine") for entity in post.image_entities]


def test_a_model_learns_from_the_words_in_its_pictures(tiny, tmp_path):
    """The same post has two types, and only a word in the picture tells them apart."""
    (tmp_path / "pictures").mkdir()
    words = {"ANIMAL": "hello", "ORG": "joins"}
    for label, word in words.items():
        drawn(tmp_path / f"pictures/{label}.png", [word])
    rows = [
        {
            "text": f"Jaguar {n}",
            "image": f"{label}.png",
            "entities": [{"start": 0, "end": 6, "label": label}],
        }
        for n in range(40)
        for label in words
    ]
    files = {f"corpus.{split}": write_rows(tmp_path / split, rows) for split in SPLITS}
    files["corpus.images"] = tmp_path / "pictures"
    project = run_stages(
        make_project(tmp_path / "p", tiny, "text", files, model__context=["ocr"], train__epochs=20)
    )
    scores = json.loads((project / "metrics.json").read_bytes())["test"]["entities"]
    assert scores["f1"] > 0.95 and scores["f1_no_picture"] <= 0.5
    post = load(project / "artifacts/model").extract(
        "Jaguar 3", drawn(tmp_path / "new.png", ["joins"])
    )
    assert (post.entities[0].label, post.image_text) == ("ORG", "joins")
