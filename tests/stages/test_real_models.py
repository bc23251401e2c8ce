"""The whole pipeline on the default pretrained models, which download on first use."""

import contextlib

import pytest

from sidelight import load
from sidelight.corpus.picture_manifest import PictureManifest
from sidelight.corpus.readers import read_posts
from sidelight.stages import layout
from sidelight.stages.params import load_params
from sidelight.stages.train import model_features
from tests.projects import make_project, run_stages
from tests.tiny import SAMPLE, sample_rows, write_rows


@pytest.mark.slow
def test_the_default_models_see_a_dog_and_a_car(tmp_path):
    rows = [row for row in sample_rows("train") if row["relations"]][:6]
    rows = [row | {"image": f"0{1 + index % 2}.jpg"} for index, row in enumerate(rows)]
    files = {
        f"corpus.{split}": write_rows(tmp_path / split, rows) for split in ("train", "dev", "test")
    }
    files["corpus.images"] = SAMPLE / "pictures"
    project = run_stages(make_project(tmp_path / "p", {}, "both", files, train__epochs=2))

    with contextlib.chdir(project):
        features = model_features(load_params(layout.PARAMS))
        keys = PictureManifest.load(layout.PICTURES).with_pixels
        descriptions, inputs = list(map(features.describe, keys)), list(map(features.inputs, keys))
    assert any("dog" in found.caption for found in descriptions)
    assert any(
        found.boxes[0].label == "car" and found.boxes[0].score > 0.9 for found in descriptions
    )
    for arrays in (picture.arrays for picture in inputs):
        assert (arrays["grid"].values.shape, arrays["vit"].values.shape) == (
            (64 * 64, 64),
            (4, 12, 768),
        )
    stored = project.glob("artifacts/features/*/*")
    assert sum(file.stat().st_size for file in stored) < len(keys) * 512 * 1024

    cached = read_posts(project / "artifacts/predictions/test.jsonl")[0]
    live = load(project / "artifacts/model").extract(
        cached.text, SAMPLE / "pictures" / cached.image
    )
    assert [(e.span, e.label) for e in live.entities] == [
        (e.span, e.label) for e in cached.entities
    ]
