from sidelight.corpus.post import Entity, Post, Relation
from sidelight.models.heads.relations import BACKWARD, BOTH_WAYS, PairHead
from sidelight.training.examples import ExampleMaker
from tests.networks import make_model

THREE = tuple(Entity(start, start + 1, "X") for start in (0, 2, 4))


def examples(post, **settings):
    maker = ExampleMaker(make_model(posts=[post], **settings), [post])
    return list(maker(post, ())), +maker.notes


def test_overlapping_and_cutting_entities_are_counted():
    post = Post(
        "New York Times reports",
        entities=(Entity(0, 8, "A"), Entity(0, 14, "B"), Entity(15, 18, "A")),
    )
    (example,), notes = examples(post)
    assert example.tags == [3, 4, 4, 1]
    assert sorted(note.split()[1] for note in notes.elements()) == ["cut", "overlap"]


def test_an_entity_past_the_window_is_learnt():
    (example,), _ = examples(Post("a " * 600 + "Oslo", entities=(Entity(1200, 1204, "LOC"),)))
    assert example.tags == [0] * 600 + [1]


def test_unmarked_pairs_are_unrelated_and_direction_is_a_class():
    post = Post(
        "a b c",
        entities=THREE,
        relations=(Relation(1, 0, "r"), Relation(1, 2, "r"), Relation(2, 1, "r")),
    )
    (example,), _ = examples(post)
    assert [pair[2] for pair in example.pairs] == [
        PairHead.class_of(0, BACKWARD),
        0,
        PairHead.class_of(0, BOTH_WAYS),
    ]


def test_the_marker_head_learns_listed_rows_or_else_every_ordered_pair():
    def classes(*relations):
        found, _ = examples(
            Post("a b c", entities=THREE, relations=relations),
            relation_head="markers",
            task="relations",
        )
        return [example.pairs[0][2] for example in found]

    assert classes(Relation(1, 0, "r")) == [0, 1, 0, 0, 0, 0]
    assert classes(Relation(1, 0, "r"), Relation(0, 2, "None")) == [1, 0]


def test_unlabelled_pairs_teach_nothing():
    listed = Post("a b c", entities=THREE, relations=(Relation(1, 0, "r"), Relation(0, 2, "None")))
    maker = ExampleMaker(make_model(posts=[listed]), [listed])
    assert [pair[2] for pair in next(maker(listed, ())).pairs] == [
        PairHead.class_of(0, BACKWARD),
        0,
    ]
    maker.lists_unrelated = False
    (example,) = maker(Post("a b c", entities=THREE), ())
    assert (example.tags, example.pairs) == ([1, 1, 1], [])
