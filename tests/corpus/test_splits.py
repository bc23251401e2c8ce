import random
from dataclasses import replace
from itertools import combinations

import pytest

from sidelight.corpus.errors import SidelightError
from sidelight.corpus.post import Entity, Post
from sidelight.corpus.settings import PrepareSettings
from sidelight.corpus.splits import complete_splits, take_fraction


def carve(posts, seed=0, assignment=None):
    """Each post's split, by its id."""
    settings, assignment = PrepareSettings(seed=seed), {} if assignment is None else assignment
    splits = complete_splits({"train": posts}, lambda post: post.images, settings, assignment)
    return {post.id: split for split, members in splits.items() for post in members}


def entangled(seed, numbers):
    draw = random.Random(seed).randrange
    return [Post(f"t{draw(400)}", n, f"p{draw(400)}" if n % 3 else None) for n in numbers]


@pytest.mark.parametrize("seed", range(10))
def test_carved_splits_share_no_text_or_picture(seed):
    posts = entangled(seed, range(200))
    splits = carve(posts, seed)
    assert sorted(splits) == list(range(200))
    assert 5 <= list(splits.values()).count("dev") < 45
    for one, other in combinations(posts, 2):
        if one.text == other.text or one.image == other.image is not None:
            assert splits[one.id] == splits[other.id]


def test_a_split_follows_from_the_text_alone():
    posts = [Post(f"post {n}", n, f"{n}.jpg") for n in range(3000)]
    changed = [replace(post, entities=(Entity(0, 4, "X"),)) for post in posts[500:]]
    before, after = carve(posts), carve([Post("new", "new"), *changed[::-1]])
    assert all(before[post.id] == after[post.id] for post in changed)
    assert 250 < list(before.values()).count("test") < 350
    assert carve(posts, seed=1) != before


@pytest.mark.parametrize("seed", range(10))
def test_a_post_keeps_its_split_though_new_posts_link_it_to_others(seed):
    posts, assignment, known = [], {}, {}
    for week in range(4):
        posts = entangled(f"{seed} {week}", range(100 * week, 100 * week + 100)) + posts[10:]
        splits = carve(posts, assignment=assignment)
        assert all(known.setdefault(number, split) == split for number, split in splits.items())


def test_near_duplicates_stay_together():
    forms = [
        "Ann met {}",
        "RT @bo_1: Ann met {}",
        "RT @ bo : ann  MET {} https://t.co/a1",
        "Ann\xa0met {}\n",
    ]
    posts = [Post(form.format(n), f"{n} {form}") for n in range(200) for form in forms]
    splits = carve(posts)
    assert len({(name.split()[0], split) for name, split in splits.items()}) == 200
    assert len(set(splits.values())) == 3


@pytest.mark.parametrize("placeholders", [1, 3])
def test_a_placeholder_picture_joins_no_posts(placeholders):
    posts = [Post(f"post {n}", n) for n in range(1001)]
    assert carve([replace(post, image=f"{post.id % placeholders}") for post in posts]) == carve(
        posts
    )


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("image", [None, "same"])
def test_a_tiny_corpus_fills_every_split(seed, image):
    assert len(set(carve([Post(str(n), n, image) for n in range(6)], seed).values())) == 3
    with pytest.raises(SidelightError, match="too few different texts"):
        carve([Post("same", n, image) for n in range(9)], seed)


def test_a_larger_fraction_holds_a_smaller_one():
    posts = [Post(str(n)) for n in range(100)]
    small, large = (take_fraction(posts, share, 1) for share in (0.1, 0.5))
    assert (len(small), len(large)) == (10, 50)
    assert all(post in large for post in small)
