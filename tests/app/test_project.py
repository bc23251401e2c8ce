import contextlib
import json
import random

import pytest

from sidelight.app.cli import ablate
from sidelight.app.project import comparing
from sidelight.app.project.presets import list_presets
from sidelight.evaluation.comparison import Run
from sidelight.evaluation.tables import metrics_table
from sidelight.stages import layout
from sidelight.stages.params import load_params
from sidelight.stages.text_only import RunCounts
from tests.projects import set_params, sidelight
from tests.tiny import SAMPLE, sample_rows


def init(folder, *options):
    assert sidelight("init", folder, *options).error is None
    return load_params(folder / "params.yaml")


@pytest.mark.parametrize("name", list_presets())
def test_switching_to_a_preset_and_back_keeps_the_users_choices(name, tmp_path, monkeypatch):
    start, direct = (
        init(tmp_path / "a", "--set", "regions.top_k=5"),
        init(tmp_path / "b", "--preset", name, "--set", "regions.top_k=5"),
    )
    monkeypatch.chdir(tmp_path / "a")
    sidelight("preset", name)
    assert load_params(tmp_path / "a/params.yaml") == direct
    sidelight("preset", "both")
    assert load_params(tmp_path / "a/params.yaml") == start
    assert "# gives a 64×64 grid" in (tmp_path / "a/params.yaml").read_text("utf-8")
    assert name in sidelight("preset").out


def test_vdains_preset_has_the_papers_schedule_for_each_task(tmp_path):
    def schedule(name):
        params = init(tmp_path / name, "--preset", "vdain-paper", "--set", f"corpus.name={name}")
        train = params.train
        return (
            train.batch_size,
            params.model.window,
            train.learning_rate,
            train.epochs,
            train.evaluate_from,
        )

    assert schedule("twitter2017") == (8, 128, 3e-5, 15, 10)
    assert schedule("mnre") == (16, 80, 1e-5, 20, 8)


def test_a_presets_epochs_rise_for_a_small_corpus_and_a_users_do_not(tmp_path):
    def epochs(name, *options):
        relations = ("--preset", "best", "--set", "model.task=relations")
        return init(tmp_path / name, *relations, *options).train.epochs

    small = ("--train", SAMPLE / "dev.jsonl")
    assert epochs("large", "--set", "corpus.name=mnre") == 5
    assert epochs("small", *small) == 20
    assert epochs("chosen", *small, "--set", "train.epochs=2") == 2


def test_on_a_large_corpus_best_takes_the_time_that_the_other_presets_save(tmp_path):
    def schedule(preset):
        options = ("--preset", preset, "--set", "corpus.name=twitter2017")
        train = init(tmp_path / preset, *options).train
        return train.epochs, train.adversarial_share

    assert schedule("text") == schedule("fast") == (3, 0.2)
    assert schedule("best") == (4, 1)


def test_the_default_preset_uses_what_is_given(tmp_path):
    train = ["--train", SAMPLE / "train.jsonl"]
    assert init(tmp_path / "a", *train).preset == "text"
    assert init(tmp_path / "b", *train, "--images", SAMPLE / "pictures").preset == "fast"
    captioned = init(tmp_path / "c", *train, "--captions", SAMPLE / "README.md")
    assert (captioned.preset, captioned.captions.backend, captioned.corpus.dev) == (
        "context",
        "file",
        None,
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--preset", "quick"], "There is no preset quick. Use one of best, both"),
        (["--set", "train.epoch=1"], "Did you mean train.epochs?"),
        (["--set", "train.epochs"], "--set takes KEY=VALUE"),
        (["--images", "a", "--images", "b"], "--images is given 2 times"),
        (["--set", "train.seed=1", "--set", "train.seed=2"], "gives train.seed two values"),
        (["--train", "gone"], "gone does not exist"),
        (["--images", SAMPLE], "need --train"),
    ],
)
def test_a_mistake_makes_no_project(options, message, tmp_path):
    assert message in sidelight("init", tmp_path / "p", *options).error
    assert not (tmp_path / "p").exists()


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / ".gitignore").write_text("mine")
    init(tmp_path)
    assert (tmp_path / ".gitignore").read_text().startswith("mine\n")
    set_params(tmp_path, train__seed=7)
    assert "params.yaml exists already" in sidelight("init", tmp_path).error
    assert load_params(tmp_path / "params.yaml").train.seed == 7


def test_convert_prints_posts():
    assert list(
        map(json.loads, sidelight("convert", SAMPLE / "dev.jsonl").out.splitlines())
    ) == sample_rows("dev")


def test_ablate_runs_each_row_on_each_seed_and_needs_the_papers_features(trained, monkeypatch):
    metrics, runs = json.loads((trained("both") / "metrics.json").read_text("utf-8")), []
    counts = RunCounts(**json.loads((trained("both") / layout.COUNTS).read_bytes())["run"])
    finished = "commit", Run(metrics, counts.test, counts.counts["test"]), counts
    for module in (ablate, comparing):
        monkeypatch.setattr(module, "dvc", lambda *_: None)
    monkeypatch.setattr(
        comparing, "_run", lambda _, changes, keep: runs.append(changes) or finished
    )
    with contextlib.chdir(trained("both")):
        assert "| w/o Cross-Modal Fusion | entities |" in sidelight("ablate", "deha").out
        assert "must follow the name of a preset" in sidelight("compare", "train.epochs=1").error
        assert "Did you mean train.epochs" in sidelight("compare", "text", "train.epoch=1").error
        assert "Give the seeds in --seeds" in sidelight("compare", "text", "train.seed=4").error
        assert "given twice" in sidelight("compare", "text", "text").error
        assert "odd number" in sidelight("compare", "text", "--ensemble", "--seeds=1,2,3,4").error
    assert len(set(map(str, runs))) == len(runs) == 30
    assert {changes["train.seed"] for changes in runs} == {1, 56, 3452, 4477, 1234}
    with contextlib.chdir(trained("text")):
        assert "needs features from vit" in sidelight("ablate", "vdain").error


def test_clearing_the_cache_spares_what_cannot_be_computed_again(tmp_path, monkeypatch):
    monkeypatch.setenv("SIDELIGHT_CACHE", str(tmp_path))
    for name in ("features/vit-1/a.npz", "corpora/mnre/a.jpg"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(bytes(2**20))
    assert sidelight("cache").out.split()[-2:] == ["all", "2.0"]
    assert sidelight("cache", "--clear").out.split()[-4:] == ["corpora/mnre", "1.0", "all", "1.0"]


@pytest.mark.parametrize("start", ["both", "best"])
@pytest.mark.parametrize("seed", range(5))
def test_any_round_of_presets_gives_the_users_choices_back(start, seed, tmp_path, monkeypatch):
    chosen = [
        "model.encoder=FacebookAI/xlm-roberta-base",
        "captions.backend=ofa",
        "train.learning_rate=7e-5",
        "model.deha.temperature=0.5",
    ]
    before = init(tmp_path, "--preset", start, *(f"--set={assignment}" for assignment in chosen))
    monkeypatch.chdir(tmp_path)
    others = [name for name in list_presets() if name != start]
    for name in [*random.Random(seed).sample(others, 1 + seed), start]:
        assert sidelight("preset", name).error is None
    after = load_params(tmp_path / "params.yaml")
    assert after.model_dump(exclude={"preset_state"}) == before.model_dump(exclude={"preset_state"})


def test_a_preset_that_was_only_named_is_refused_until_it_is_applied(tmp_path, monkeypatch):
    init(tmp_path)
    monkeypatch.chdir(tmp_path)
    params = tmp_path / "params.yaml"
    params.write_text(params.read_text("utf-8").replace("preset: both", "preset: text"), "utf-8")
    assert "Run `sidelight preset text`" in sidelight("stage", "sources").error
    sidelight("preset", "text")
    assert load_params(params).model.fusion == "none"


def test_posts_in_another_script_get_an_encoder_that_reads_it(tmp_path):
    file = tmp_path / "posts"
    file.write_bytes("北 B-LOC\n京 I-LOC\n".encode("gbk"))
    params = init(tmp_path / "p", "--train", file, "--encoding", "gbk")
    assert (params.model.encoder, params.corpus.encoding) == ("FacebookAI/xlm-roberta-base", "gbk")


def test_a_model_without_pictures_shows_no_gain(trained):
    tables = [
        metrics_table(json.loads((trained(kind) / "metrics.json").read_bytes()))
        for kind in ("text", "both")
    ]
    assert ["shuffled" in table for table in tables] == [False, True]
