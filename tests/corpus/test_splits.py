import random
from itertools import combinations

import pytest

from sidelight.corpus.errors import SidelightError
from sidelight.corpus.post import Post
from sidelight.corpus.settings import PrepareSettings
from sidelight.corpus.splits import complete_splits, take_fraction


def carve(posts, seed=0):
    return complete_splits({"train": posts}, lambda post: post.image, PrepareSettings(seed=seed))


@pytest.mark.parametrize("seed", range(10))
def test_carved_splits_share_no_text_or_picture(seed):
    draw = random.Random(seed).randrange
    posts = [Post(f"t{draw(400)}", n, f"p{draw(400)}" if n % 3 else None) for n in range(200)]
    splits = carve(posts, seed)
    assert sorted(post.id for own in splits.values() for post in own) == list(range(200))
    assert 20 <= len(splits["dev"]) < 40
    for one, other in combinations(splits.values(), 2):
        assert not {p.text for p in one} & {p.text for p in other}
        assert {p.image for p in one} & {p.image for p in other} <= {None}


def test_one_group_cannot_be_split():
    with pytest.raises(SidelightError, match="too few different texts and pictures"):
        carve([Post(str(n), image="same") for n in range(9)])


def test_a_larger_fraction_holds_a_smaller_one():
    posts = [Post(str(n)) for n in range(100)]
    small, large = (take_fraction(posts, share, 1) for share in (0.1, 0.5))
    assert (len(small), len(large)) == (10, 50)
    assert all(post in large for post in small)
