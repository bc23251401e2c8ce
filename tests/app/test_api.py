import json
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from sidelight import Entity, Post, Relation, SidelightError, load
from sidelight.app.api import above_score
from sidelight.app.server.routes import create_app
from sidelight.corpus.readers import read_posts
from sidelight.features.spec import ExtractorSpec
from tests import release_1
from tests.conftest import KINDS
from tests.projects import assert_same, sidelight
from tests.tiny import SAMPLE, sample_rows

PICTURES = SAMPLE / "pictures"


@pytest.fixture(scope="module")
def extractor(trained):
    return cache(lambda kind: load(trained(kind) / "artifacts/model"))


@pytest.mark.parametrize("kind", KINDS)
def test_every_interface_gives_what_evaluate_got_from_the_cache(trained, extractor, kind):
    rows, model = sample_rows("test"), extractor(kind)
    cached = read_posts(trained(kind) / "artifacts/predictions/test.jsonl")
    assert sum(len(post.entities) for post in cached) > 20
    printed = sidelight(
        "predict",
        trained(kind) / "artifacts/model",
        "--input",
        SAMPLE / "test.jsonl",
        "--images",
        PICTURES,
    )
    assert printed.error is None
    assert_same([Post.from_dict(json.loads(line)) for line in printed.out.splitlines()], cached)
    assert_same(model.extract_all(rows, images=PICTURES), cached)

    def entities(row):
        return row["entities"] if kind == "relations" else None

    def picture(row):
        return (PICTURES / row["image"]).read_bytes() if "image" in row else None

    assert_same(
        [model.extract(row["text"], picture(row), entities=entities(row)) for row in rows], cached
    )
    with TestClient(create_app(model), "http://localhost") as client:
        answers = [
            client.post(
                "/extract",
                data={"text": row["text"], "entities": json.dumps(entities(row))},
                files={"image": picture(row)} if picture(row) else None,
            ).json()
            for row in rows
        ]
    assert_same(map(Post.from_dict, answers), cached)


def test_a_picture_may_be_a_path_bytes_or_an_image(extractor):
    path, model = PICTURES / "01.jpg", extractor("both")
    with Image.open(path) as image:
        answers = {
            model.extract("Say hello to Jaguar", item).entities
            for item in (path, str(path), path.read_bytes(), image)
        }
    assert len(answers) == 1
    assert model.extract("Say hello to Jaguar").entities not in answers
    with pytest.raises(SidelightError, match=r"gone\.jpg cannot be used: there is no such file"):
        model.extract("a", "gone.jpg")


def test_only_the_extractors_that_the_model_uses_are_loaded(trained, monkeypatch):
    loaded, original = [], ExtractorSpec.load
    monkeypatch.setattr(
        ExtractorSpec, "load", lambda spec: loaded.append(spec.name) or original(spec)
    )
    load(trained("text") / "artifacts/model").extract("a", "never opened")
    model = load(trained("deha") / "artifacts/model")
    model.extract("a")
    assert loaded == []
    model.extract("a", PICTURES / "01.jpg")
    assert loaded == ["regions", "grids", "embeddings"]


@settings(max_examples=40)
@given(
    st.lists(
        st.one_of(
            st.text(st.characters()), st.sampled_from(["Jaguar", "#Leeds", "😀", "\n", "Oslo's"])
        )
    )
)
def test_offsets_slice_the_callers_own_string(extractor, parts):
    text = " ".join(parts)
    post = extractor("text").extract(text)
    assert post.text == text
    assert all(
        e.text == text[e.start : e.end] == e.text.strip() and 0 <= e.score <= 1
        for e in post.entities
    )


def test_blank_texts_give_nothing(extractor):
    assert [
        post.entities
        for post in extractor("both").extract_all(
            ["", " \n\u200b", {"text": "", "image": PICTURES / "01.jpg"}]
        )
    ] == [()] * 3


def test_a_long_text_is_read_to_its_end_and_related_within_reach(extractor):
    text = "Rain all day and nothing to do " * 2900 + "Say hello to Jaguar"
    assert extractor("both").extract(text, PICTURES / "01.jpg").entities[-1].end > len(text) - 20
    long = "Ravi Menon joins Summit Air as head of design " * 300
    spans = [
        Entity(start + a, start + b)
        for start in range(0, len(long), 46)
        for a, b in ((0, 10), (17, 27))
    ]
    post = extractor("relations").extract(long, entities=spans)
    distances = [abs(r.head - r.tail) for r in post.relations]
    assert 0 < max(distances) < 32


def test_two_models_work_together_and_the_order_of_entities_changes_nothing(trained, extractor):
    folders = [trained(kind) / "artifacts/model" for kind in ("deha", "relations")]
    posts = list(load(*folders).extract_all(sample_rows("train")[:80], images=PICTURES))
    assert any(post.relations for post in posts)

    def triples(post):
        return [(post.entities[r.head], r.label, post.entities[r.tail]) for r in post.relations]

    for post in posts:
        assert triples(
            extractor("relations").extract(post.text, entities=post.entities[::-1])
        ) == triples(post)
    with pytest.raises(SidelightError, match="Check their order"):
        load(*folders[::-1])
    with pytest.raises(SidelightError, match="finds relations only"):
        extractor("relations").extract("Ann and Bo")


def test_a_minimum_score_renumbers_relations():
    entities = tuple(Entity(n, n + 1, "X", score) for n, score in enumerate([0.2, 0.9, 0.8]))
    post = Post(
        "abc",
        entities=entities,
        relations=(Relation(0, 1, "r", 0.9), Relation(2, 1, "r", 0.7), Relation(1, 2, "r", 0.1)),
    )
    assert above_score(post, 0.5).relations == (Relation(1, 0, "r", 0.7),)


def test_a_model_loads_after_a_move_and_by_hub_name(trained, extractor, tmp_path, monkeypatch):
    moved, asked = shutil.copytree(trained("both") / "artifacts/model", tmp_path / "moved"), []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download", lambda name, **_: asked.append(name) or moved
    )
    post = ("Say hello to Jaguar", PICTURES / "01.jpg")
    assert (
        load("moved").extract(*post)
        == load("team/model").extract(*post)
        == extractor("both").extract(*post)
    )
    with pytest.raises(SidelightError, match="There is no model folder artifacts/model"):
        load("artifacts/model")
    assert asked == ["team/model"]


def test_first_calls_from_several_threads_agree_with_one(trained, extractor):
    script = """
import sys, sidelight
from concurrent.futures import ThreadPoolExecutor
model = sidelight.load(sys.argv[1])
def answer(n):
    own = model if n % 5 else sidelight.load(sys.argv[1])
    return own.extract("Say hello to Jaguar", f"{sys.argv[2]}/0{n}.jpg").to_json()
print(*ThreadPoolExecutor(5).map(answer, range(1, 6)), sep="\\n")
"""
    command = [sys.executable, "-P", "-c", script, trained("both") / "artifacts/model", PICTURES]
    posts = [
        Post.from_dict(json.loads(line)) for line in subprocess.check_output(command).splitlines()
    ]
    assert_same(
        posts,
        [
            extractor("both").extract("Say hello to Jaguar", PICTURES / f"0{n}.jpg")
            for n in range(1, 6)
        ],
    )


@pytest.mark.parametrize("name", ["model", "export"])
def test_what_the_first_release_saved_answers_as_it_did(name, tmp_path, monkeypatch):
    monkeypatch.chdir(release_1.unpack(tmp_path) / "project")
    posts = load(f"../{name}", device="cpu").extract_all(
        read_posts(Path("test.jsonl")), images="pictures"
    )
    assert_same(posts, read_posts(tmp_path / f"{name}.jsonl"), 0.05 if name == "export" else 0.01)


def test_an_export_of_the_first_releases_model_lists_no_words(tmp_path):
    assert "words" in json.loads((release_1.unpack(tmp_path) / "model/model.json").read_bytes())
    assert sidelight("export", tmp_path / "model", tmp_path / "new").error is None
    assert "words" not in json.loads((tmp_path / "new/model.json").read_bytes())
    assert load(tmp_path / "new").extract("Ravi Menon joins Summit Air").entities
