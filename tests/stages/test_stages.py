"""The stages, in this process. test_dvc.py runs them under DVC."""

import json
import os
import shutil
from dataclasses import astuple, replace
from itertools import permutations

import pytest
import torch

from sidelight import load
from sidelight.batching.pictures import PictureTable
from sidelight.corpus.errors import SidelightError
from sidelight.corpus.readers import read_posts
from sidelight.corpus.words import split_words
from sidelight.evaluation.reliability import scored_by_task
from sidelight.features.store import Store
from sidelight.inference.calibration import Calibration
from sidelight.inference.model import Model
from sidelight.inference.predictor import Predictor
from sidelight.stages.pipeline import STAGES
from tests.conftest import KINDS
from tests.networks import CPU
from tests.projects import make_project, run_stages, set_params
from tests.tiny import SAMPLE, sample_rows, write_rows

SCORES = {
    "precision",
    "recall",
    "f1",
    "by_label",
    "f1_shuffled",
    "f1_no_picture",
    "gain_low",
    "gain_high",
    "calibration_error",
}


def read_json(path):
    return json.loads(path.read_text("utf-8"))


def own_corpus(folder, **splits):
    return {f"corpus.{split}": write_rows(folder / split, rows) for split, rows in splits.items()}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_learns_and_writes_its_metrics(trained, kind):
    metrics, history = (
        read_json(trained(kind) / name)
        for name in ("metrics.json", "artifacts/curves/history.json")
    )
    for tasks in (metrics["dev"], metrics["test"]):
        assert ("entities" in tasks) == (kind != "relations")
        assert all(scores.keys() >= SCORES for scores in tasks.values())
        assert tasks["relations"].keys() >= {"accuracy", "f1_direction_given", "f1_end_to_end"}
    assert history["epochs"][-1]["train/loss"] < 0.8 * history["epochs"][0]["train/loss"]

    def mean_f1(epoch):
        return sum(value for key, value in epoch.items() if key.startswith("dev/"))

    best = max(map(mean_f1, history["epochs"]))
    assert best > 0
    # The decoding bias comes after the curves. Whether it moves depends on the CPU's rounding.
    gain = sum(scores["f1"] for scores in metrics["dev"].values()) - best
    assert gain > -1e-6
    assert gain < 1e-6 or KINDS[kind].get("train__tune_bias", True)


@pytest.mark.parametrize("tuned", [True, False])
def test_the_decoding_bias_is_tuned_on_dev_and_saved(tiny, tmp_path, monkeypatch, tuned):
    gold, found = sum(len(row["entities"]) for row in sample_rows("dev")), []

    def find_all_and_then_nothing(bias, dev_counts):
        for value in (-100.0, 100.0):
            bias.fill_(value)
            found.append(sum(gold_and_found for _, gold_and_found in dev_counts()) - gold)
        return value

    monkeypatch.setattr("sidelight.stages.train.tune_bias", find_all_and_then_nothing)
    changes = {"model__task": "entities", "train__epochs": 1, "train__tune_bias": tuned}
    project = run_stages(make_project(tmp_path, tiny, "text", **changes))
    head = Model.load(project / "artifacts/model", CPU).network.heads["entities"]
    assert [count != 0 for count in found] == [True, False] * tuned
    assert (head.null_bias.item() == 100) == tuned


def test_a_saved_model_scores_its_predictions_by_a_fit_to_dev(trained):
    model, posts = (
        Model.load(trained("text") / "artifacts/model", CPU),
        read_posts(SAMPLE / "dev.jsonl"),
    )
    table = PictureTable({}.__getitem__, model.network.widths, CPU)
    raw, calibrated = (
        scored_by_task(posts, Predictor(item, table)(posts, [()] * len(posts)))
        for item in (replace(model, calibrations={}), model)
    )
    metrics = read_json(trained("text") / "metrics.json")["dev"]
    assert model.calibrations
    for task, fitted in model.calibrations.items():
        assert astuple(fitted) == pytest.approx(astuple(Calibration.fit(raw[task])), abs=1e-3)
        scores, rights = zip(*calibrated[task], strict=True)
        assert scores == pytest.approx([fitted(score) for score, _ in raw[task]], abs=2e-3)
        assert calibrated[task] != raw[task]
        assert sum(rights) / len(rights) == pytest.approx(metrics[task]["precision"])


def test_the_control_changes_predictions_only_where_pictures_are_read(trained):
    for kind, distinct in (("text", 1), ("both", 3), ("best", 1)):
        files = [
            trained(kind) / f"artifacts/predictions/test{item}.jsonl"
            for item in ("", ".shuffled", ".no_picture")
        ]
        assert len({file.read_bytes() for file in files}) == distinct


def test_the_bank_and_the_words_come_from_training_alone(trained):
    artifacts = trained("both") / "artifacts"
    names = read_json(artifacts / "pictures.json")["pictures"]
    banked = {name for key, _ in read_json(artifacts / "bank.json")["rows"] for name in names[key]}
    assert banked == {row["image"] for row in sample_rows("train") if "image" in row}
    tokenizer = Model.load(artifacts / "model", CPU).tokenizer
    words = {word for row in sample_rows("train") for word in split_words(row["text"]).forms}
    tokens = Store(artifacts / "words").get("lexicon")["tokens"]
    assert set(tokens.tolist()) == {token for word in words for token in tokenizer.encode(word)}


def test_a_model_holds_no_training_text_and_anyone_may_read_it(tiny, tmp_path):
    secrets = ["07700900123", "Tr0ub4dor"]
    rows = [row | {"text": " ".join([row["text"], *secrets])} for row in sample_rows("train")]
    files = own_corpus(tmp_path, train=rows) | {"corpus.images": SAMPLE / "pictures"}
    folder = (
        run_stages(make_project(tmp_path / "p", tiny, "deha", files, train__epochs=1))
        / "artifacts/model"
    )
    (tmp_path / "usual").touch()
    for file in folder.iterdir():
        assert not any(secret.encode() in file.read_bytes() for secret in secrets)
        assert file.stat().st_mode == (tmp_path / "usual").stat().st_mode
    # A word's mean vector would spell it out too.
    lexicon = Model.load(folder, CPU).lexicon
    assert set(map(tuple, lexicon.vectors.tolist())) <= set(map(tuple, lexicon.embeddings.tolist()))


def test_unlabelled_posts_change_nothing(trained, tiny, tmp_path):
    project = make_project(tmp_path, tiny, "text")
    for split in ("train", "test"):
        rows = sample_rows(split)
        write_rows(project / f"sample/{split}.jsonl", rows + [{"text": r["text"]} for r in rows])
    assert read_json(run_stages(project) / "metrics.json") == read_json(
        trained("text") / "metrics.json"
    )


def test_a_project_keeps_its_splits_as_its_corpus_grows(tiny, tmp_path):
    rows, known = sample_rows("train"), {}
    project = make_project(tmp_path / "p", tiny, "text", own_corpus(tmp_path, train=rows[:60]))
    for count in (60, 120, 234):
        own_corpus(tmp_path, train=rows[:count][::-1])
        run_stages(project, "sources", "prepare")
        for split in ("train", "dev", "test"):
            posts = read_posts(project / f"artifacts/posts/{split}.jsonl")
            assert {known.setdefault(post.text, split) for post in posts} == {split}


def test_training_again_gives_the_same_bytes(trained, tmp_path):
    copy = run_stages(shutil.copytree(trained("deha"), tmp_path / "copy"))
    for name in (
        "features/grids/manifest.json",
        "words/manifest.json",
        "bank.faiss",
        "model/model.safetensors",
    ):
        assert (copy / "artifacts" / name).read_bytes() == (
            trained("deha") / "artifacts" / name
        ).read_bytes()


def test_imported_captions_need_no_pixels_and_stay_out_of_the_cache(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("SIDELIGHT_CACHE", str(tmp_path / "cache"))
    (tmp_path / "captions").write_text(
        "".join(f"{n:02}.jpg :picture {n % 7}\n" for n in range(1, 60))
    )
    files = {"corpus.train": SAMPLE / "train.jsonl", "captions.file": tmp_path / "captions"}
    project = run_stages(make_project(tmp_path / "p", tiny, "vdain", files))
    assert [folder.name.split("-")[0] for folder in (tmp_path / "cache/features").iterdir()] == [
        "caption_vectors"
    ]
    extractor, text = load(project / "artifacts/model"), "Ravi Menon joins Summit Air"
    answers = [
        extractor.extract(text, **item)
        for item in ({}, {"caption": "picture 3"}, {"image": SAMPLE / "pictures/01.jpg"})
    ]
    assert all(answer.entities for answer in answers)
    assert len({answer.entities for answer in answers}) == 3
    (many,) = extractor.extract_all([{"text": text, "image": "not there", "caption": "picture 3"}])
    assert many.entities == answers[1].entities
    assert (
        extractor.extract(text, SAMPLE / "pictures/01.jpg", caption="").entities
        == answers[0].entities
    )

    set_params(project, model__fusion="deha")
    with pytest.raises(SidelightError, match="deha needs pixels"):
        run_stages(project)


def test_a_corpus_of_untyped_pairs_trains_relations_alone(tiny, tmp_path):
    rows = [
        row | {"entities": [e | {"label": None} for e in row["entities"]]}
        for row in sample_rows("train")
    ]
    project = run_stages(
        make_project(tmp_path / "p", tiny, None, own_corpus(tmp_path, train=rows), train__epochs=1)
    )
    assert list(read_json(project / "metrics.json")["test"]) == ["relations"]
    set_params(project, model__task="entities")
    with pytest.raises(SidelightError, match="no labels for entities"):
        run_stages(project, "sources", "prepare")


def test_a_broken_picture_leaves_its_post_in_and_a_wrong_folder_stops(tiny, tmp_path, caplog):
    project = make_project(tmp_path / "p", tiny, "deha")
    pictures = sorted((project / "sample/pictures").iterdir())
    pictures[0].write_bytes(pictures[0].read_bytes()[:500])
    run_stages(project, "sources", "prepare", "thumbnails")
    assert "01.jpg: it is damaged" in caplog.text
    assert len(Store(project / "artifacts/features/thumbnails")) == 59
    for picture in pictures[:16]:
        picture.write_bytes(b"<html>")
    with pytest.raises(SidelightError, match=r"16 of the 60 pictures.*probably the wrong folder"):
        run_stages(project, "sources")


def test_a_loss_that_is_no_number_stops_the_run(tiny, tmp_path):
    project = make_project(tmp_path / "p", tiny, "deha", train__learning_rate=1e30)
    with pytest.raises(SidelightError, match=r"stopped being a number.*train\.learning_rate"):
        run_stages(project)
    assert not (project / "artifacts/model").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "  epochs:",
            "  epoch:",
            r"train\.epoch is not a parameter\. Did you mean train\.epochs\?",
        ),
        ("top_k: 3", "top_k: 0", r"regions\.top_k is 0\. Input should be greater"),
        ("backend: timm", "backend: none", r"model\.fusion is deha, which needs grids\.backend"),
        ("  epochs:", "\tepochs:", r"params\.yaml, line \d+: this is not YAML"),
        (
            "train: sample/train",
            "train: sample/gone",
            r"corpus\.train is sample/gone\.jsonl, which does not exist",
        ),
    ],
)
def test_a_wrong_parameter_fails_in_the_first_stage(tmp_path, old, new, message):
    params = make_project(tmp_path, {}) / "params.yaml"
    params.write_text(params.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(SidelightError, match=message):
        run_stages(tmp_path, STAGES[0])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_model_from_the_gpu_predicts_the_same_on_the_cpu(trained):
    on_gpu, on_cpu = (
        load(trained("both") / "artifacts/model", device=device) for device in ("cuda", "cpu")
    )
    posts = [
        list(entry.extract_all(sample_rows("test"), images=SAMPLE / "pictures"))
        for entry in (on_gpu, on_cpu)
    ]
    spans = [[[(e.span, e.label) for e in post.entities] for post in entry] for entry in posts]
    assert sum(a == b for a, b in zip(*spans, strict=True)) >= len(spans[0]) - 2


def test_stale_features_are_refused_with_the_stage_to_rerun(trained, tmp_path):
    project = shutil.copytree(trained("deha"), tmp_path / "p")
    set_params(project, regions__top_k=2)
    with pytest.raises(SidelightError, match=r"regions was made with other settings.*item regions"):
        run_stages(project, "train")
    set_params(project, regions__top_k=3)
    shutil.copyfile(SAMPLE / "pictures/01.jpg", project / "sample/pictures/02.jpg")
    with pytest.raises(SidelightError, match=r"regions was made from other pictures"):
        run_stages(project, "sources", "prepare", "evaluate")


def test_artifacts_hold_no_absolute_path(tiny, tmp_path):
    (tmp_path / "captions").write_text("01.jpg :a dog\n")
    files = {
        "corpus.train": SAMPLE / "train.jsonl",
        "corpus.images": SAMPLE / "pictures",
        "captions.file": tmp_path / "captions",
    }
    project = run_stages(make_project(tmp_path / "p", tiny, "both", files, train__epochs=1))
    roots = [str(path).encode() for path in (SAMPLE.parent, tmp_path.parent)]
    assert all(root in (project / "params.yaml").read_bytes() for root in roots)
    written = [*project.glob("artifacts/**/*.*"), project / "report/index.html"]
    assert len(written) > 30
    assert [path for path in written if any(root in path.read_bytes() for root in roots)] == []


@pytest.mark.parametrize("head", ["pairs", "markers"])
def test_marking_only_related_pairs_does_not_relate_everything(tiny, tmp_path, head):
    def post(boss, worker, other, firm):
        words = f"{worker} joins {firm} and {other} watches {boss}".split()
        starts = [len(" ".join([*words[:index], ""])) for index in (0, 2, 4)]
        entities = [{"start": s, "end": s + 1, "label": "X"} for s in starts]
        relations = [{"head": 0, "tail": 1, "label": "works_for"}]
        return {"text": " ".join(words), "entities": entities, "relations": relations}

    files = own_corpus(tmp_path, train=[post(*names) for names in permutations("abcde", 4)])
    project = make_project(
        tmp_path / "p",
        tiny,
        "text",
        files,
        model__relation_head=head,
        model__task="relations",
        train__epochs=8,
    )
    found = read_posts(run_stages(project) / "artifacts/predictions/test.jsonl")
    assert {tuple((r.head, r.tail) for r in post.relations) for post in found} == {((0, 1),)}


def test_an_absent_folder_is_never_taken_for_a_hub_name(tiny, tmp_path):
    shutil.copytree(tiny["grids.model"], tmp_path / "weights/resnet")
    run_stages(make_project(tmp_path, tiny, "deha", grids__model="weights/resnet"), "sources")
    shutil.rmtree(tmp_path / "weights")
    with pytest.raises(SidelightError, match="is the folder weights/resnet, which is not here"):
        run_stages(tmp_path, "sources", "prepare", "grids")


def test_training_bounds_the_caches_that_grow_with_each_new_shape(tiny, tmp_path, monkeypatch):
    caches = ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY")
    for name in caches:
        monkeypatch.delenv(name, raising=False)
    run_stages(make_project(tmp_path, tiny, preset="text", train__epochs=1))
    assert all(int(os.environ[name]) <= 128 for name in caches)


def test_a_corpus_without_relations_runs_to_its_report(tiny, tmp_path):
    (tmp_path / "posts").write_text("".join(f"Ann B-PER\nsays O\n{n} O\n\n" for n in range(40)))
    files = {"corpus.train": tmp_path / "posts"}
    project = run_stages(make_project(tmp_path / "p", tiny, None, files, train__epochs=1))
    assert list(read_json(project / "metrics.json")["test"]) == ["entities"]
