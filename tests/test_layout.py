"""The rules of the layout, and of the sample."""

import ast
import subprocess
import sys
import tomllib
from collections import Counter, defaultdict
from itertools import combinations

from sidelight.app.cli import COMMANDS
from sidelight.app.project.presets import missing_values, shipped_values
from sidelight.corpus.hashing import hash_file
from sidelight.stages.params import Params, keys, load_params
from sidelight.stages.pipeline import STAGES, pipeline
from sidelight.stages.yaml_files import read_yaml
from tests.tiny import ROOT, SAMPLE, sample_rows

LAYERS = [
    "app",
    "stages",
    "training",
    "evaluation",
    "inference",
    "batching",
    "models",
    "features",
    "corpus",
]


def test_a_folder_imports_only_from_those_below_it():
    imports = set()
    for file in (file for layer in LAYERS for file in (ROOT / layer).rglob("*.py")):
        parts = file.relative_to(ROOT).parts
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                imports.add((parts[0], node.module.split(".")[0]))
    assert ("app", "corpus") in imports
    assert ("models", "features") not in imports
    assert [(a, b) for a, b in imports if LAYERS.index(a) >= LAYERS.index(b)] == []


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"][
        "packages"
    ]
    folders = {
        file.parent.relative_to(ROOT) for layer in LAYERS for file in (ROOT / layer).rglob("*.py")
    }
    assert {".".join(["sidelight", *folder.parts]) for folder in folders} <= set(listed)


def test_the_light_parts_import_no_torch(tmp_path):
    light = [
        *(f"app.cli.{name}" for name in COMMANDS),
        "stages.sources",
        "stages.prepare",
        "stages.extraction",
        "stages.words",
        "stages.bank",
    ]
    modules = ", ".join(f"sidelight.{name}" for name in light)
    code = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0


def test_dvc_yaml_params_yaml_the_defaults_and_the_docs_agree():
    assert read_yaml(ROOT / "dvc.yaml") == pipeline(), "Run `sidelight upgrade`."
    assert missing_values(ROOT / "params.yaml") == {}
    stages = pipeline()["stages"]
    assert tuple(name for name in stages if name != "features") == STAGES
    assert all(name in stages[name]["params"] for name in STAGES[1:])
    shipped = load_params(ROOT / "params.yaml")
    assert shipped == Params(corpus=shipped.corpus, preset_state=shipped.preset_state)
    leaves = set(keys()) - {key.rpartition(".")[0] for key in keys()}
    assert leaves == set(shipped_values())
    page = (ROOT / "docs/parameters.md").read_text("utf-8")
    assert [key for key in leaves if f"`{key}`" not in page] == []


def test_no_picture_or_post_of_the_sample_stands_in_two_splits():
    splits = [
        {row["text"] for row in rows}
        | {hash_file(SAMPLE / "pictures" / row["image"]) for row in rows if "image" in row}
        for rows in map(sample_rows, ["train", "dev", "test"])
    ]
    assert not any(one & other for one, other in combinations(splits, 2))
    files, credits = (
        list((SAMPLE / "pictures").iterdir()),
        (SAMPLE / "README.md").read_text("utf-8"),
    )
    assert sum(file.stat().st_size for file in files) < 3e6
    assert all(f"| {file.name} |" in credits for file in files)


def test_text_alone_is_at_chance_on_the_samples_ambiguous_names():
    for split in ("train", "dev", "test"):
        labels = defaultdict(Counter)
        for row in sample_rows(split):
            if len(row["entities"]) == 1:
                labels[row["text"]][row["entities"][0]["label"]] += 1
        assert len(labels) > 15
        assert all(list(counts.values()) == [1, 1] for counts in labels.values())
