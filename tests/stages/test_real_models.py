"""The whole pipeline on the default pretrained models, which download on first use."""

from sidelight import load
from sidelight.corpus.readers import read_posts
from sidelight.features.visuals import FeatureFiles
from tests.projects import make_project, run_stages
from tests.tiny import SAMPLE, sample_rows, write_rows


def test_the_default_models_see_a_dog_and_a_car(tmp_path):
    rows = [row for row in sample_rows("train") if row["relations"]][:6]
    rows = [row | {"image": f"0{1 + place % 2}.jpg"} for place, row in enumerate(rows)]
    files = {
        f"corpus.{split}": write_rows(tmp_path / split, rows) for split in ("train", "dev", "test")
    }
    files["corpus.images"] = SAMPLE / "pictures"
    project = run_stages(make_project(tmp_path / "p", {}, "both", files, train__epochs=2))

    features = FeatureFiles(project / "artifacts")
    keys = features.stores["captions"].keys
    sightings = [features.sighting(key) for key in keys]
    assert any("dog" in seen.caption for seen in sightings)
    assert any(seen.boxes[0].label == "car" and seen.boxes[0].score > 0.9 for seen in sightings)
    for seen in map(features.visuals, keys):
        assert (seen.grid.shape, seen.vit.shape) == ((64 * 64, 64), (4, 12, 768))
        arrays = [seen.scene, seen.grid, seen.low_and_step, seen.regions, seen.vit, *seen.captions]
        assert sum(array.nbytes for array in arrays) < 512 * 1024

    cached = read_posts(project / "artifacts/predictions/test.jsonl")[0]
    live = load(project / "artifacts/model").extract(
        cached.text, SAMPLE / "pictures" / cached.image
    )
    assert [(e.span, e.label) for e in live.entities] == [
        (e.span, e.label) for e in cached.entities
    ]
