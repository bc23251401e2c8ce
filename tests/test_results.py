"""The table of results, and what makes it."""

import shlex
import shutil
from dataclasses import replace

import pytest
import torch
from PIL import Image

from results.buried import WORDS, write_buried
from results.mistakes import count_mistakes
from results.noise import write_noise
from results.page import Group, render_pages
from results.plan import read_plan
from results.shortcut import f1_with_shortcut
from results.table import FOLDER, f1_columns, read_metrics, read_rows, record
from sidelight.app.project.presets import edited_params, parse_assignments, preset_values
from sidelight.corpus.post import Entity, Post, Relation
from sidelight.corpus.readers import read_posts
from sidelight.inference.model import Model
from tests.tiny import ROOT


def test_the_pages_show_the_table_as_it_stands():
    assert "| 78.33" in render_pages()[ROOT / "README.md"]
    for path, text in render_pages().items():
        assert path.read_text("utf-8") == text, "Run `make results`."
        assert "Twitter-2017" in text


def test_each_row_is_a_planned_run_and_agrees_with_its_metrics():
    plan = {run.name: run for run in read_plan()}
    assert read_rows()
    for row in read_rows():
        assert row.command == plan[row.name].command
        assert row == replace(row, **f1_columns(read_metrics(row)))


@pytest.mark.parametrize("run", read_plan(), ids=lambda run: run.name)
def test_a_planned_command_sets_what_the_plan_says(run):
    words = shlex.split(run.command)
    given = parse_assignments([words[n + 1] for n, word in enumerate(words) if word == "--set"])
    assert given == run.settings | {"train.seed": run.seed}
    edited_params(ROOT / "params.yaml", preset_values(run.preset) | given)


def test_a_run_made_again_replaces_its_row_and_no_other(tmp_path):
    shutil.copy(FOLDER / "scores.csv", tmp_path)
    first, *rest = read_rows()
    record(replace(first, test_f1="1.00"), {"new": 1}, tmp_path)
    assert read_rows(tmp_path) == [replace(first, test_f1="1.00"), *rest]
    assert read_metrics(first, tmp_path) == {"new": 1}


def test_seeds_give_a_mean_and_a_spread():
    rows = [replace(read_rows()[0], test_f1=value) for value in ("70", "80", "90")]
    three, one = Group(rows, []), Group(rows[:1], [])
    assert (three.headline(), one.headline()) == ("80.00 ± 10.00 (3 seeds)", "70.00 (1 seed)")


def test_each_mistake_about_an_entity_is_counted_once():
    text = "aa bb cc dd ee ff"

    def post(*entities):
        return Post(text, entities=tuple(Entity(*item) for item in entities))

    gold = post((0, 2, "A"), (3, 5, "A"), (6, 11, "A"), (12, 14, "A"))
    found = post((0, 2, "A"), (3, 5, "B"), (6, 8, "A"), (9, 11, "A"), (15, 17, "A"))
    assert count_mistakes([Post("BB", entities=(Entity(0, 2, "B"),))], [gold], [found]) == {
        "known": {"label": 1},
        "new": {"right": 1, "boundary": 1, "missed": 1, "spurious": 1},
    }


def test_each_mistake_about_a_relation_is_counted_once():
    def post(*relations):
        entities = tuple(Entity(n, n + 1) for n in range(4))
        return Post("abcd", entities=entities, relations=tuple(Relation(*r) for r in relations))

    gold = post((0, 1, "x"), (0, 2, "x"), (0, 3, "x"), (1, 2, "x"), (1, 3, "None"), (2, 3, "None"))
    found = post((0, 1, "x"), (2, 0, "x"), (3, 0, "y"), (1, 3, "x"))
    assert count_mistakes([post((1, 0, "y"))], [gold], [found]) == {
        "known": {"right": 1},
        "new": {"direction": 1, "label": 1, "missed": 1, "spurious": 1},
    }


def test_the_shortcut_relates_a_pair_if_train_has_no_unrelated_one_that_way(trained, tmp_path):
    project = trained("relations")
    model = Model.load(project / "artifacts/model", torch.device("cpu"))
    model.network.relations.classify[-1].bias.data[0] = 30  # By itself, it relates nothing.
    model.save(tmp_path)
    post = next(entry for entry in read_posts(project / "sample/test.jsonl") if entry.relations)
    low, high = sorted(range(len(post.entities)), key=lambda n: post.entities[n].span)[:2]
    labels = {
        r.label for entry in read_posts(project / "sample/train.jsonl") for r in entry.relations
    }

    def right_answers(unrelated):
        """The pair, given backwards, under every label. Calling it related gets just one right."""
        rows = [Relation(high, low, label) for label in labels - {"None"}]
        asked = replace(post, relations=(*rows, Relation(high, low, "None")))
        train = [replace(post, relations=(Relation(*unrelated, "None"),))]
        return f1_with_shortcut(tmp_path, train, [asked])

    assert right_answers((low, high)) > 0 == right_answers((high, low))


def test_noise_is_distinct_and_keeps_the_captions_but_not_their_places(tmp_path):
    lines = [f"{n}.jpg :caption {n}" for n in range(20)]
    (tmp_path / "captions.txt").write_text("\n".join(lines))
    write_noise(tmp_path / "captions.txt", tmp_path / "noise")
    dealt = (tmp_path / "noise/captions.txt").read_text().splitlines()
    assert len(set(dealt) & set(lines)) < 4
    for side in (0, 1):
        assert {item.split(":")[side] for item in dealt} == {
            item.split(":")[side] for item in lines
        }
    assert len({Image.open(file).tobytes() for file in tmp_path.glob("noise/*.jpg")}) == 20


def test_buried_names_stand_in_long_texts_that_leave_them_at_chance(tmp_path):
    write_buried(tmp_path)
    posts = read_posts(tmp_path / "test.jsonl")
    plain = [post for post in read_posts(ROOT / "sample/test.jsonl") if len(post.entities) == 1]
    labels = {}
    for post, short in zip(posts, plain, strict=True):
        assert WORDS <= len(post.text.split()) < WORDS + 15
        assert (post.entities[0].text, post.image) == (short.entities[0].text, short.image)
        assert (tmp_path / "images" / post.image).is_file()
        labels.setdefault(post.text, set()).add(post.entities[0].label)
    assert {len(both) for both in labels.values()} == {2}
    assert len({post.entities[0].start for post in posts}) > 10


def test_mnres_row_has_the_published_protocol_with_the_hidden_direction_beside_it():
    split = {"relations": {"f1": 0.5, "f1_shuffled": 0.4, "f1_direction_given": 0.6}}
    columns = f1_columns({"dev": split, "test": split, "test_f1_with_shortcut": 0.7})
    assert (columns["test_f1"], columns["test_f1_hidden"]) == ("70.00", "50.00")
