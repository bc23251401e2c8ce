"""A project of the release with format version 1, and the features that it pushed."""

import re
import shutil
from pathlib import Path

import h5py
import pytest

from sidelight.app.project import migration
from sidelight.features.bank import Bank
from sidelight.stages import layout
from sidelight.stages.inputs import open_store
from sidelight.stages.needs import needed_stages
from sidelight.stages.params import load_params
from sidelight.stages.pipeline import STAGES, pipeline
from sidelight.stages.yaml_files import read_yaml
from tests import release_1
from tests.networks import CPU
from tests.projects import sidelight

pytestmark = pytest.mark.xdist_group("upgrade")
OWN_STAGE = """
  notes: # mine
    cmd: echo hello > notes.txt
    deps: [artifacts/vit.h5, artifacts/model]
    outs: [notes.txt]

plots:"""


def edit(path, *pairs):
    text = path.read_text("utf-8")
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    path.write_text(text, "utf-8")


@pytest.fixture
def clone(shell, tmp_path, monkeypatch):
    """A teammate's, who has no pictures, no vision models and no cache."""
    project = release_1.unpack(tmp_path) / "project"
    for folder in (project / "pictures", *project.glob("weights/*")):
        if folder.name != "bert":
            shutil.rmtree(folder)
    shell(project, "git", "init")
    shell.commit(project, ".")
    monkeypatch.setenv("SIDELIGHT_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(project)
    return project


@pytest.mark.slow
def test_a_teammate_upgrades_and_trains_with_every_edit_kept(shell, clone, tmp_path):
    edit(clone / "params.yaml", ("epochs: 30", "epochs: 2 # my choice"))
    edit(
        clone / "dvc.yaml",
        ("cmd: sidelight stage train", "cmd: nice sidelight stage train"),
        (
            "      - artifacts/model\n      - artifacts/curves\n\n",
            "      - artifacts/model:\n          push: false\n      - artifacts/curves\n\n",
        ),
        ("\nplots:", OWN_STAGE),
    )
    for command in (["stage", "sources"], ["preset", "text"], ["metrics"]):
        assert "Run `sidelight upgrade`" in sidelight(*command).error
    shell(clone, "sidelight", "upgrade")
    assert "epochs: 2 # my choice" in (clone / "params.yaml").read_text("utf-8")
    train = read_yaml(clone / "params.yaml")["train"]
    assert (train["adversarial_share"], train["sparse_backward"]) == (1, 0)
    assert "# mine" in (clone / "dvc.yaml").read_text("utf-8")
    stages = read_yaml(clone / "dvc.yaml")["stages"]
    assert stages["train"]["cmd"] == "nice sidelight stage train"
    assert {"artifacts/model/model.json": {"push": False}} in stages["train"]["outs"]
    assert stages["notes"]["deps"] == ["artifacts/features/vit", "artifacts/model"]
    assert "hardlink" not in shell(clone, "dvc", "config", "cache.type")
    assert not list(clone.glob("artifacts/*.h5"))
    assert all(file.stat().st_nlink == 1 for file in clone.glob("artifacts/**/*.*"))

    shell(clone, "dvc", "repro")
    assert not (tmp_path / "cache/features").exists()
    assert "data:image/jpeg" in (clone / "report/index.html").read_text("utf-8")
    assert "shuffled" in shell(clone, "sidelight", "metrics")
    assert re.findall(r"Running stage '(\w+)'", shell(clone, "dvc", "repro")) == ["sources"]


def test_a_stopped_upgrade_carries_on_and_keeps_every_record(shell, clone, tmp_path, monkeypatch):
    shell(clone, "dvc", "pull")
    old = shutil.copytree(clone / "artifacts", tmp_path / "old")
    assert Bank.load(old / "bank.faiss", CPU).vectors.shape[0] > 8
    replace_file, left = Path.replace, [0]

    def replace_or_stop(source, target):
        left[0] -= 1
        if left[0] < 0:
            raise KeyboardInterrupt
        return replace_file(source, target)

    monkeypatch.setattr(Path, "replace", replace_or_stop)
    for stops in range(1, 99):
        left[0] = stops // 2
        if sidelight("upgrade").error is None:
            break
    assert 5 < stops < 98
    assert read_yaml(clone / "dvc.yaml")["stages"].keys() == pipeline()["stages"].keys()
    for name in migration._FEATURES:
        store = open_store(name)
        with h5py.File(old / f"{name}.h5") as file:
            keys = file["keys"].asstr()[:]
            assert len(keys) == len(store) > 0
            for index, key in enumerate(keys):
                assert store.get(key).keys() == file.keys() - {"keys"}
                for field, values in store.get(key).items():
                    rows = file[field]["rows"]
                    rows = rows.asstr() if values.dtype.kind == "U" else rows
                    start, stop = file[field]["offsets"][index : index + 2]
                    assert values.tolist() == rows[start:stop].tolist()
    before = {name: (clone / name).read_bytes() for name in ("params.yaml", "dvc.yaml")}
    assert sidelight("upgrade").error is None
    assert before == {name: (clone / name).read_bytes() for name in before}


def test_features_that_were_out_of_date_are_not_taken_for_current(shell, clone):
    shell(clone, "dvc", "pull")
    (clone / "artifacts/sources/regions.stamp").unlink()
    (clone / "artifacts/sources/regions.stamp").write_text("other weights")
    edit(clone / "params.yaml", ("channels: 8", "channels: 4"))
    assert sidelight("upgrade").error is None
    assert {folder.name for folder in clone.glob("artifacts/features/*")} == {
        "thumbnails",
        "captions",
        "grids",
    }
    assert "weights/resnet, which is not here" in sidelight("stage", "grids").error


def test_what_a_preset_had_switched_off_comes_back_with_the_next_preset(clone):
    (clone / "dvc.lock").unlink()
    edit(
        clone / "params.yaml",
        ("preset: both", "preset: deha"),
        ("prefix: vdain", "prefix: none"),
        ("vit:\n  backend: transformers", "vit:\n  backend: none"),
        ("backend: embeddings", "backend: none"),  # The user's own choice.
    )
    assert sidelight("upgrade").error is None
    assert needed_stages(load_params(layout.PARAMS)) == ["thumbnails", "regions", "grids", "bank"]
    sidelight("preset", "both")
    assert set(STAGES[2:-2]) - set(needed_stages(load_params(layout.PARAMS))) == {
        "words",
        "ocr",
        "embeddings",
    }


def test_a_papers_preset_stays_as_published(clone):
    (clone / "dvc.lock").unlink()
    edit(clone / "params.yaml", ("preset: both", "preset: vdain-paper"))
    assert sidelight("upgrade").error is None
    assert load_params(layout.PARAMS).train.entity_rate_factor == 1


def test_a_fusion_that_names_no_needs_gets_no_new_stage(clone):
    (clone / "dvc.lock").unlink()
    (clone / "older_fusion.py").write_text("class Fusion: ...")
    edit(clone / "params.yaml", ("fusion: deha", "fusion: older_fusion:Fusion"))
    assert sidelight("upgrade").error is None
    assert needed_stages(load_params(layout.PARAMS)) == [*migration._FEATURES, "words", "bank"]
