"""Posts written as each tool writes them, and read back."""

import csv
import io
import json
from dataclasses import replace
from itertools import accumulate, permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sidelight.corpus.post import Entity, Post, Relation
from sidelight.corpus.readers import read_posts

LABELS = st.sampled_from(["PER", "WORK-OF-ART", "地名"])
# No format of columns can hold an ASCII blank or a line break in a token.
TOKENS = st.text(
    st.characters(codec="utf-8", exclude_categories=["Cc", "Zs", "Zl", "Zp"]), min_size=1
)
TOKENS |= st.sampled_from(["#", "//", "{", "😀", "O", "B-PER", '"', "\xa0", "IMGID:1", "```"])


@st.composite
def posts(draw, index):
    """Tokens, entities on their edges, and relations."""
    runs = draw(
        st.lists(
            st.tuples(st.lists(TOKENS, min_size=1, max_size=3), LABELS | st.none()),
            min_size=1,
            max_size=5,
        )
    )
    starts = [0, *accumulate(len(" ".join(tokens)) + 1 for tokens, _ in runs)]
    entities = [
        Entity(starts[n], starts[n + 1] - 1, item) for n, (_, item) in enumerate(runs) if item
    ]
    pairs = [pair for pair in permutations(range(len(entities)), 2) if draw(st.booleans())]
    return Post(
        " ".join(token for tokens, _ in runs for token in tokens),
        image=f"{index} 画.jpg",
        entities=tuple(entities),
        relations=tuple(Relation(*pair, draw(LABELS)) for pair in pairs),
    )


def token_range(post, entity):
    return [post.text[: entity.start].count(" "), post.text[: entity.end].count(" ") + 1]


def tags(post):
    given = ["O"] * len(post.text.split(" "))
    for entity in post.entities:
        first, end = token_range(post, entity)
        given[first:end] = [f"B-{entity.label}", *[f"I-{entity.label}"] * (end - first - 1)]
    return given


def units(post, offset):
    return len(post.text[:offset].encode("utf-16-le")) // 2


def as_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def conll(post):
    lines = map("\t".join, zip(post.text.split(" "), tags(post), strict=True))
    return "\n".join([f"IMGID:{post.image}", *lines, "\n"])


def hugging_face(post):
    return {"tokens": post.text.split(" "), "ner_tags": tags(post), "image": post.image}


def doccano(post):
    entities = [
        {"id": 90 - n, "label": e.label}
        | {"start_offset": units(post, e.start), "end_offset": units(post, e.end)}
        for n, e in enumerate(post.entities)
    ]
    relations = [
        {"from_id": 90 - r.head, "to_id": 90 - r.tail, "type": r.label} for r in post.relations
    ]
    return {"text": post.text, "image": post.image, "entities": entities, "relations": relations}


def label_studio(post):
    results = [
        {"id": f"e{n}", "type": "labels"}
        | {"value": {"start": e.start, "end": e.end, "text": e.text, "labels": [e.label]}}
        for n, e in enumerate(post.entities)
    ] + [
        {"type": "relation", "from_id": f"e{r.tail}", "to_id": f"e{r.head}"}
        | {"direction": "left", "labels": [r.label]}
        for r in post.relations
    ]
    data = {"text": post.text, "image": post.image}
    return {"data": data, "annotations": [{"result": results}]}


def pair_rows(given):
    return [
        {"token": post.text.split(" "), "img_id": post.image, "relation": r.label}
        | {"h": {"pos": token_range(post, post.entities[r.head])}}
        | {"t": {"pos": token_range(post, post.entities[r.tail])}}
        for post in given
        for r in post.relations
    ]


def table(given, delimiter):
    text = io.StringIO()
    rows = [("text", "image"), *((post.text, post.image) for post in given)]
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def whole(post):
    return post.text, post.image, post.entities, post.relations


def entities_alone(post):
    return whole(replace(post, relations=()))


def text_alone(post):
    return post.text, post.image


def pairs_alone(post):
    ends = [(post.entities[r.head].span, post.entities[r.tail].span) for r in post.relations]
    return ends and (post.text, post.image, ends, [r.label for r in post.relations])


# How to write the format, and what it can hold of a post.
FORMATS = {
    "conll": (lambda given: "".join(map(conll, given)), entities_alone),
    "mnre": (lambda given: "\n".join(map(repr, pair_rows(given))), pairs_alone),
    "opennre": (lambda given: as_lines(pair_rows(given)), pairs_alone),
    "opennre list": (lambda given: json.dumps(pair_rows(given)), pairs_alone),
    "hugging face": (lambda given: as_lines(map(hugging_face, given)), entities_alone),
    "hugging face list": (lambda given: json.dumps([*map(hugging_face, given)]), entities_alone),
    "doccano": (lambda given: as_lines(map(doccano, given)), whole),
    "doccano list": (lambda given: json.dumps([*map(doccano, given)], indent=1), whole),
    "label studio": (lambda given: json.dumps([*map(label_studio, given)]), whole),
    "native": (lambda given: as_lines(post.to_dict() for post in given), whole),
    "csv": (lambda given: table(given, ","), text_alone),
    "tsv": (lambda given: table(given, "\t"), text_alone),
}


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=40)
@given(st.tuples(posts(1), posts(2)))
def test_posts_come_back_from_every_format(name, tmp_path_factory, value):
    write, held = FORMATS[name]
    file = tmp_path_factory.getbasetemp() / "round trip"
    file.write_bytes(write(value).encode())
    assert [held(post) for post in read_posts(file)] == [held(post) for post in value if held(post)]
