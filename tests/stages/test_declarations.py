"""What follows from a feature's declaration, for a built-in one and for a user's."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from sidelight.app.project.presets import list_presets, preset_values
from sidelight.corpus.readers import read_posts
from sidelight.features.store import Store
from sidelight.stages import layout
from sidelight.stages.needs import needed_stages
from sidelight.stages.params import load_params
from sidelight.stages.pipeline import STAGES
from sidelight.stages.yaml_files import read_yaml
from tests.projects import assert_same, make_project, run_stages, set_params, sidelight
from tests.tiny import COLOURS, code_in, write_dino


@pytest.fixture
def here(tmp_path, monkeypatch):
    """The working folder, whose modules are forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    for file in tmp_path.glob("*.py"):
        sys.modules.pop(file.stem, None)


@pytest.mark.parametrize(
    ("preset", "changes", "needed"),
    [
        ("text", {}, ""),
        ("both", {}, " ".join(STAGES[2:-2]).replace("ocr", "")),
        ("fast", {}, "thumbnails embeddings"),
        ("text", {"model__context": ["ocr", "captions"]}, "thumbnails captions ocr"),
        ("deha", {}, "thumbnails regions grids embeddings words bank"),
        (
            "deha",
            {"model__deha": {"local_contrast": "single_scale", "global_contrast": "none"}},
            "thumbnails grids embeddings words",
        ),
        ("vdain", {"model__vdain__captions": "none"}, "thumbnails regions vit embeddings"),
        (
            "vdain",
            {"caption_vectors__backend": "none", "model__vdain__embedding": False},
            "thumbnails regions vit",
        ),
        (
            "vdain",
            {"model__vdain__captions": "picture", "vit__backend": "none"},
            "thumbnails captions caption_vectors embeddings",
        ),
    ],
)
def test_the_network_says_what_it_needs(tmp_path, preset, changes, needed):
    params = load_params(make_project(tmp_path, {}, preset, **changes) / "params.yaml")
    assert needed_stages(params) == needed.split()


def test_no_preset_switches_a_stage_off():
    assert not any(
        "none" in str(v)
        for p in list_presets()
        for k, v in preset_values(p).items()
        if "backend" in k
    )


def test_a_stage_that_is_not_needed_computes_nothing_and_loses_nothing(trained, here, monkeypatch):
    assert not any(map(len, map(Store, trained("text").glob("artifacts/features/*"))))
    project = shutil.copytree(trained("both"), here / "p")
    shutil.rmtree(project / "sample/pictures")
    (project / "artifacts/read_here.json").unlink()
    monkeypatch.setenv("SIDELIGHT_CACHE", str(here / "empty"))
    monkeypatch.chdir(project)
    stamps = []
    for preset in ("text", "both"):
        sidelight("preset", preset)
        run_stages(project, *STAGES[:-2])
        stamps.append(layout.stamp("train").read_text())
    assert stamps[0] != stamps[1]
    for manifest in project.glob("artifacts/features/*/manifest.json"):
        assert (
            manifest.read_bytes() == (trained("both") / manifest.relative_to(project)).read_bytes()
        )


@pytest.mark.slow
def test_a_new_built_in_feature_takes_one_file_and_one_line(shell, tiny, tmp_path):
    project = make_project(tmp_path / "p", tiny, "text", train__epochs=1)
    shell.site = shutil.copytree(shell.site, tmp_path / "site")
    (shell.site / "sidelight/features/extractors/colours.py").write_text(COLOURS)
    registry = shell.site / "sidelight/features/registry.py"
    registry.write_text(registry.read_text().replace('"vit",', '"vit",\n    "colours",'))
    (project / "my_fusion.py").write_text(
        code_in("features.md", "python", 1).replace("dino", "colours")
    )
    set_params(project, model__fusion="my_fusion:DinoFusion")
    with pytest.raises(AssertionError, match="Run `sidelight upgrade`"):
        shell(project, "dvc", "repro")
    shell(project, "sidelight", "upgrade")
    assert read_yaml(project / "params.yaml")["colours"] == {"backend": "numpy", "scale": 1.0}
    shell(project, "dvc", "repro", "train")
    model = json.loads((project / "artifacts/model/model.json").read_bytes())
    assert (list(model["extractors"]), model["network"]["widths"]["colours"]) == (["colours"], 3)
    shell(tmp_path, "sidelight", "init", "new", "--set", "colours.scale=2")
    assert "colours" in read_yaml(tmp_path / "new/dvc.yaml")["stages"]


@pytest.mark.slow
@pytest.mark.xdist_group("dvc")
def test_the_feature_in_the_docs_is_extracted_pushed_and_predicted_with(
    shell, project, tmp_path, monkeypatch
):
    def repro():
        return re.findall(r"Running stage '(\S+)'", shell(project, "dvc", "repro"))

    set_params(project, **write_dino(project), train__epochs=1)
    assert {"features@dino", "train", "evaluate"} <= set(repro())
    shell(project, "dvc", "remote", "add", "--default", "team", tmp_path / "remote")
    shell(project, "dvc", "push")
    for folder in ("artifacts", ".dvc/cache", "weights/detr"):
        (project / folder).rename(tmp_path / Path(folder).name)
    shell(project, "dvc", "pull")
    assert repro() == ["sources"]
    (tmp_path / "detr").rename(project / "weights/detr")

    monkeypatch.chdir(project)
    predict = [
        "predict",
        "artifacts/model",
        "--input",
        "sample/test.jsonl",
        "--images",
        "sample/pictures",
    ]
    assert "dino_fusion:DinoFusion and my_dino:Dino" in sidelight(*predict).error
    assert "my_dino" not in sys.modules
    (tmp_path / "live").write_text(shell(project, "sidelight", *predict, "--trust-code"))
    assert_same(
        read_posts(tmp_path / "live"), read_posts(project / "artifacts/predictions/test.jsonl")
    )
    (project / "my_dino.py").write_text(
        code_in("features.md", "python").replace(".half()", ".neg()")
    )
    assert "another version of my_dino:Dino" in sidelight(*predict, "--trust-code").error
    del sys.modules["my_dino"], sys.modules["dino_fusion"]
    before = Store(project / "artifacts/plugins/dino").shards
    shell(project, "dvc", "repro", "features@dino")
    assert before.keys().isdisjoint(Store(project / "artifacts/plugins/dino").shards)


@pytest.mark.parametrize(
    ("old", "new", "section", "message"),
    [
        (
            "",
            "",
            {"scael": 2},
            "features.mine.scael is not a parameter. Did you mean features.mine.scale",
        ),
        ("", "", {"extractor": "absent:Colours"}, "there is no module absent"),
        ("(Feature)", "", {}, "must be a subclass of"),
        ("[None]", "", {}, "mean has the shape (items, width)"),
        ("self.scale *", "np.inf *", {}, "not numbers"),
        ('"colours": In', '"grid": In', {}, "cannot call an input grid"),
        ("version = 1", 'reads = {"faces": ("boxes",)}', {}, "reads faces. Use one of"),
    ],
)
def test_a_mistake_in_a_feature_gets_a_message(tiny, here, old, new, section, message):
    (here / "mine.py").write_text(COLOURS.replace(old, new))
    (here / "fusion.py").write_text("class Anything: ...")
    section = {"extractor": "mine:Colours"} | section
    make_project(here, tiny, features__mine=section, model__fusion="fusion:Anything")
    errors = (sidelight("stage", stage).error for stage in ("sources", "prepare", "mine"))
    assert message in next(filter(None, errors))
