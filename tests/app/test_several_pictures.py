"""Posts with several pictures, from the corpus to each interface."""

import csv
import json

import numpy as np
import pytest
import torch
from fastapi.testclient import TestClient

from sidelight import load
from sidelight.app.server.routes import create_app
from sidelight.batching.pictures import PictureTable
from sidelight.corpus.errors import SidelightError
from sidelight.corpus.picture_manifest import PictureManifest
from sidelight.corpus.pictures import open_picture
from sidelight.corpus.post import Post
from sidelight.corpus.readers import read_posts
from sidelight.corpus.settings import PrepareSettings
from sidelight.corpus.splits import complete_splits
from sidelight.corpus.words import split_words
from sidelight.features.live import NewPicture
from sidelight.features.store import Store
from tests.networks import CPU, TABLE
from tests.projects import assert_same, make_project, run_stages, sidelight
from tests.tiny import SAMPLE, sample_rows, write_rows

PICTURES = SAMPLE / "pictures"


@pytest.fixture(scope="module")
def project(tiny, tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("several"), tiny, "both")
    for split in ("train", "dev", "test"):
        rows = sample_rows(split)
        names = [row["image"] for row in rows if "image" in row]
        rows = [row | {"image": names[n : n + n % 5]} for n, row in enumerate(rows)]
        write_rows(folder / f"sample/{split}.jsonl", rows)
    return run_stages(folder)


@pytest.mark.parametrize(
    ("cell", "names"),
    [
        ("a.jpg;b.JPG", ("a.jpg", "b.JPG")),
        (" a.JPG, b c.png | 17 ", ("a.JPG", "b c.png", "17")),
        ("a.jpg b.jpg\r\nc.jpg,", ("a.jpg", "b.jpg", "c.jpg")),
        ("""["a, 1.jpg", "Jo's.jpg"]""", ("a, 1.jpg", "Jo's.jpg")),
        ("['a.jpg', 'b.jpg']", ("a.jpg", "b.jpg")),
        (
            "https://a.example/1?w=1;h=2,https://a.example/2",
            ("https://a.example/1?w=1;h=2", "https://a.example/2"),
        ),
        ("my cat, asleep.jpg", "my cat, asleep.jpg"),
        ("[draft] a.jpg", "[draft] a.jpg"),
        ("[]", None),
    ],
)
def test_one_cell_names_them(cell, names, tmp_path):
    with (tmp_path / "posts").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "photo"), ("a", cell)])
    (post,) = read_posts(tmp_path / "posts")
    assert post.image == names
    assert Post.from_dict(json.loads(post.to_json())) == post


def test_a_list_of_anything_else_or_of_too_many_is_refused():
    with pytest.raises(SidelightError, match="a name or a list of names"):
        Post.from_dict({"text": "a", "image": [{"url": "a.jpg"}]})
    with pytest.raises(SidelightError, match="21 pictures, and the limit is 20"):
        Post.from_dict({"text": "a", "image": ["a.jpg"] * 21})


def test_their_items_follow_each_other_in_a_batch():
    together, apart = (
        TABLE.batch([("a", "caption", "c"), ("b",)]),
        TABLE.batch([("a",), ("caption",), ("c",)]),
    )
    for name, feature in vars(together).items():
        alone = getattr(apart, name)
        assert torch.equal(feature.values[0][feature.mask[0]], alone.values[alone.mask])
    assert together.captions.picture[0].tolist() == [0, 0, 0, 1, 2, 2]
    assert together.captions.is_first[0].tolist() == [True, False, False, True, True, False]


def test_each_is_cached_alone_and_every_interface_gives_what_evaluate_got(project, trained):
    grids, single = (
        Store(folder / "artifacts/features/grids") for folder in (project, trained("both"))
    )
    keys = PictureManifest.load(project / "artifacts/pictures.json").names
    assert len(grids) == len(keys) > 50
    for key in keys:
        np.testing.assert_equal(grids.get(key), single.get(key))
    model, posts = load(project / "artifacts/model"), read_posts(project / "sample/test.jsonl")[:20]
    cached = read_posts(project / "artifacts/predictions/test.jsonl")[:20]
    assert [post.image for post in cached] == [post.image for post in posts]
    assert_same(model.extract_all(posts, images=PICTURES), cached)
    number, post = max(enumerate(posts), key=lambda pair: len(set(pair[1].images)))
    files = [PICTURES / name for name in post.images]
    printed = sidelight(
        "predict",
        project / "artifacts/model",
        "--text",
        post.text,
        *(f"--image={file}" for file in files),
    )
    with TestClient(create_app(model), "http://localhost") as client:
        uploads = [("image", file.read_bytes()) for file in files]
        served = client.post("/extract", data={"text": post.text}, files=uploads).json()
    answers = [
        model.extract(post.text, files),
        *map(Post.from_dict, [json.loads(printed.out), served]),
    ]
    assert_same(answers, [cached[number]] * 3)
    assert (
        len(served["descriptions"]) == len(files) > 2
        and served["seen"] == served["descriptions"][0]
    )


@pytest.mark.parametrize("kind", ["vdain", "deha"])
def test_every_picture_counts_and_their_order_does_not(trained, kind):
    live, files = load(trained(kind) / "artifacts/model")._tagger, sorted(PICTURES.iterdir())[:4]
    text = "Ravi Menon joins Summit Air. Say hello to Jaguar"

    def states(some):
        (found,) = live.features([[NewPicture(open_picture(file)) for file in some]])
        table = PictureTable(
            {name: picture.inputs for name, picture in found}.__getitem__,
            live.model.network.widths,
            CPU,
        )
        passage = live.model.passage(split_words(text), tuple(dict(found)))
        with torch.no_grad():
            return live.model.network(live.model.collate([passage], table)).states

    whole = states(files)
    torch.testing.assert_close(states(files[::-1]), whole, atol=1e-4, rtol=0)
    for left_out in files:
        assert (states([file for file in files if file != left_out]) - whole).abs().max() > 1e-4


def test_one_broken_picture_costs_only_itself(project):
    rows = [
        {"text": "Say hello to Jaguar", "image": names}
        for names in (["gone.jpg", "02.jpg"], "02.jpg")
    ]
    ran = sidelight(
        "predict",
        project / "artifacts/model",
        "--input",
        write_rows(project / "two", rows),
        "--images",
        PICTURES,
    )
    partial, single = map(json.loads, ran.out.splitlines())
    assert "gone.jpg" in partial["error"] and partial["entities"] == single["entities"]


def test_posts_that_share_any_picture_stay_in_one_split():
    posts = [Post(f"post {n}", image=(f"{n}.jpg", f"shared {n // 2}.jpg")) for n in range(200)]
    splits = complete_splits({"train": posts}, lambda post: post.images, PrepareSettings(), {})
    shared = [{post.images[1] for post in split} for split in splits.values()]
    assert sum(map(len, shared)) == 100 and all(shared)
