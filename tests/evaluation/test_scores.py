import json
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import classification_report

from sidelight.corpus.post import Entity, Post, Relation
from sidelight.corpus.tags import join_tokens, tags_to_spans
from sidelight.evaluation.control import shuffle_pictures
from sidelight.evaluation.report import confusions
from sidelight.evaluation.scores import (
    direction_given,
    entity_items,
    f1_counts,
    f1_interval,
    f1_of,
    gain_interval,
    relation_items,
    score,
    weakest_label,
)
from tests.projects import sidelight
from tests.tiny import SAMPLE, sample_rows, write_rows

THREE = tuple(Entity(start, start + 1) for start in (0, 2, 4))


@pytest.mark.parametrize("prefixes", ["BI", "BIES"])
@pytest.mark.parametrize("seed", range(5))
def test_entity_scores_agree_with_seqeval(seed, prefixes):
    draw = random.Random(seed)
    tags = ["O", "O", *(f"{prefix}-{label}" for prefix in prefixes for label in "XY")]
    gold = [draw.choices(tags, k=draw.randint(1, 9)) for _ in range(60)]
    guess = [[tag if draw.random() < 0.7 else draw.choice(tags) for tag in item] for item in gold]

    def posts(sequences):
        joined = (join_tokens(["w"] * len(item), tags_to_spans(item)) for item in sequences)
        return [Post(text, entities=entities) for text, entities in joined]

    ours = score(entity_items(posts(gold), posts(gold)), entity_items(posts(guess), posts(gold)))
    theirs = classification_report(gold, guess, output_dict=True)
    for name, item in [("micro avg", ours), *ours["by_label"].items()]:
        expected = [theirs[name][key] for key in ("precision", "recall", "f1-score", "support")]
        assert [item[key] for key in ("precision", "recall", "f1", "support")] == pytest.approx(
            expected
        )


def test_a_relation_needs_its_direction_and_unrelated_counts_for_nothing():
    gold = Post(
        "a b c",
        entities=THREE,
        relations=(Relation(0, 1, "r"), Relation(1, 2, "r"), Relation(0, 2, "None")),
    )
    guess = Post(
        "a b c", entities=THREE[::-1], relations=(Relation(2, 1, "r"), Relation(0, 1, "r"))
    )
    scores = score(relation_items([gold], [gold]), relation_items([guess], [gold]))
    assert (scores["f1"], scores["support"]) == (0.5, 2)


def test_direction_given_scores_the_listed_rows():
    labels = {(1, 0): "r", (0, 1): "r", (0, 2): "r", (1, 2): "r"}
    listed = Post("a b c", entities=THREE, relations=(Relation(1, 0, "r"), Relation(0, 2, "None")))
    assert direction_given([listed], [labels]) == pytest.approx((1 / 2, 2 / 3))
    only_related = Post("a b c", entities=THREE, relations=listed.relations[:1])
    assert direction_given([only_related], [labels]) == pytest.approx((1 / 3, 2 / 4))


def test_the_bootstrap_matches_a_naive_one():
    draw = random.Random(0)
    gold = [{("A", n) for n in range(draw.randrange(4))} for _ in range(80)]
    one, other = (
        [{i if draw.random() < p else ("B", i) for i in sorted(item)} for item in gold]
        for p in (0.9, 0.6)
    )
    gains = []
    for _ in range(1500):
        picked = draw.choices(range(80), k=80)
        first, second = (
            score([gold[p] for p in picked], [item[p] for p in picked])["f1"]
            for item in (one, other)
        )
        gains.append(first - second)
    one, other = f1_counts(gold, one), f1_counts(gold, other)
    assert gain_interval(one, other, 1500, 0) == pytest.approx(
        np.quantile(gains, [0.025, 0.975]), abs=0.02
    )
    assert gain_interval(one, one, 100, 0) == (0, 0)


@given(st.lists(st.sampled_from([(), *zip("abcdefg"), ("a", "b")]), max_size=40), st.integers(0, 9))
def test_shuffling_moves_pictures_only_among_posts_that_have_one(keys, seed):
    shuffled, counts = shuffle_pictures(keys, seed), Counter(filter(None, keys))
    assert Counter(shuffled) == Counter(keys)
    assert list(map(bool, shuffled)) == list(map(bool, keys))
    if 3 * max(counts.values(), default=0) <= counts.total():
        assert all(not old or old != new for old, new in zip(keys, shuffled, strict=True))


def test_confusions_tell_a_wrong_label_from_a_miss():
    table = confusions([{("A", 1), ("A", 2), ("B", 3)}], [{("A", 1), ("B", 2), ("B", 4)}])
    assert table.rows == [("A", [1, 1, 0]), ("B", [0, 0, 1]), ("(nothing)", [0, 1, 0])]


def test_the_score_command_compares_two_systems(tmp_path):
    gold = SAMPLE / "test.jsonl"
    other = write_rows(
        tmp_path / "other", [row | {"entities": [], "relations": []} for row in sample_rows("test")]
    )
    scores = json.loads(sidelight("score", gold, gold, "--against", other, "--json").out)
    assert [scores["relations"][key] for key in ("f1", "f1_against", "gain_low")] == [1, 0, 1]
    assert "Gain: +100.0" in sidelight("score", gold, gold, "--against", other).out
    assert "has 54 posts and" in sidelight("score", gold, SAMPLE / "dev.jsonl").error
    backwards = write_rows(tmp_path / "backwards", sample_rows("test")[::-1])
    assert "post 1: the text is" in sidelight("score", gold, backwards).error


def test_an_unlabelled_pair_or_post_is_not_scored():
    guess = Post("a b c", entities=THREE, relations=(Relation(0, 1, "r"), Relation(2, 1, "r")))
    related, unrelated = Relation(0, 1, "r"), Relation(0, 2, "None")
    golds = [
        Post("a b c", entities=THREE, relations=(related,)),
        Post("a b c", entities=THREE, relations=(related, unrelated)),
        Post("a b c", entities=THREE),
    ]
    assert [len(relation_items([guess], [gold])[0]) for gold in golds] == [2, 1, 0]


def test_the_score_command_leaves_unlabelled_posts_out(tmp_path):
    rows = sample_rows("test")
    gold = write_rows(tmp_path / "gold", rows[:36] + [{"text": row["text"]} for row in rows[36:]])
    for predicted in (SAMPLE / "test.jsonl", write_rows(tmp_path / "half", rows[:36])):
        scores = json.loads(sidelight("score", gold, predicted, "--json").out)
        assert scores["entities"]["precision"] == 1
    bare = write_rows(tmp_path / "bare", [{"text": row["text"]} for row in rows])
    assert "holds no predictions" in sidelight("score", gold, bare).error
    assert (
        "--against is given 2 times"
        in sidelight("score", gold, gold, "--against", gold, "--against", bare).error
    )


@pytest.mark.parametrize("posts", [10, 30, 300])
def test_f1s_interval_holds_the_true_f1_about_95_times_in_100(posts):
    draw = np.random.default_rng(posts)
    entities = draw.integers(0, 4, 20_000)
    population = np.stack([2 * draw.binomial(entities, 0.85), 2 * entities], axis=1)
    samples = [draw.choice(population, posts).tolist() for _ in range(100)]
    intervals = [f1_interval(counts, 100, 0) for counts in samples]
    assert sum(low <= f1_of(population.tolist()) <= high for low, high in intervals) >= 90
    assert np.mean([high - low for low, high in intervals]) < 1.5 / posts**0.5


def test_the_weakest_label_is_one_that_the_gold_posts_have():
    gold, found = [{("A", 0), ("B", 1), ("B", 2)}], [{("A", 0), ("B", 1), ("C", 2)}]
    assert weakest_label(score(gold, found)["by_label"]) == "B"
