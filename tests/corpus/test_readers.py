import contextlib
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidelight.corpus.errors import SidelightError
from sidelight.corpus.names import NameIndex
from sidelight.corpus.post import Entity, Post, Relation
from sidelight.corpus.readers import Reading, read_posts


@pytest.fixture
def read(tmp_path):
    def read_text(text, reading=None, encoding="utf-8"):
        (tmp_path / "corpus").write_bytes(
            text if isinstance(text, bytes) else text.encode(encoding)
        )
        return read_posts(tmp_path / "corpus", reading)

    return read_text


def names(post):
    return [(entity.text, entity.label) for entity in post.entities]


def triples(post):
    return [
        (post.entities[r.head].text, r.label, post.entities[r.tail].text) for r in post.relations
    ]


def span(identity, start, end, label, **more):
    return {
        "id": identity,
        "type": "labels",
        "value": {"start": start, "end": end, "labels": [label], **more},
    }


def arrow(direction, *labels):
    return {
        "type": "relation",
        "from_id": "a",
        "to_id": "b",
        "direction": direction,
        "labels": labels,
    }


def task(*annotations, text="Ann met Bo", **data):
    return {"data": {"text": text, **data}, "annotations": annotations}


SAMPLES = {
    "conll": "IMGID:7\n#\tO\nAnn\tB-PER\nLee\tI-PER\n\nIMGID:8\nOslo\tB-LOC\n",
    "pairs": "{'token': ['A', 'C'], 'h': {'pos': [1, 2]}, 't': {'pos': [0, 1]}, 'relation': 'r'}\n",
    "native": '{"text": "Añn", "entities": [{"start": 0, "end": 3, "label": "PER"}]}\n',
    "doccano": '{"text": "Ann", "label": [[0, 3, "PER"]]}\n',
    "tokens": '{"tokens": ["Ann"], "ner_tags": ["B-PER"]}\n',
    "label studio": json.dumps(
        [task({"result": [span("a", 0, 3, "X"), span("b", 8, 10, "X"), arrow("bi", "r")]})],
        indent=1,
    ),
    "table": 'id,text,image\n1,"Ann, Bo\nand Cy",a.jpg\n',
}


@pytest.mark.parametrize(
    ("file", "posts", "entities", "relations"),
    [
        ("twitter2015/train.txt", 4000, 6352, 0),
        ("twitter2015/valid.txt", 1000, 1594, 0),
        ("twitter2015/test.txt", 3257, 5207, 0),
        ("twitter2017/train.txt", 3373, 6049, 0),
        ("twitter2017/valid.txt", 723, 1324, 0),
        ("twitter2017/test.txt", 723, 1351, 0),
        ("mnre/mnre_train.txt", 7356, None, 4503),
        ("mnre/mnre_val .txt", 931, None, 624),
        ("mnre/mnre_test.txt", 914, None, 640),
        ("paintings/train.txt", 950, None, 0),
        ("paintings/valid.txt", 119, None, 0),
    ],
)
def test_real_corpora_give_their_published_counts(shared_data, file, posts, entities, relations):
    found = read_posts(shared_data / file)
    assert len(found) == posts
    assert entities in (None, sum(len(post.entities) for post in found))
    assert sum(r.label != "None" for post in found for r in post.relations) == relations


@pytest.mark.parametrize("name", SAMPLES)
def test_windows_files_read_like_clean_ones(read, name):
    clean = SAMPLES[name]
    assert read(clean)
    assert read("\n" + clean.replace("\n", "\r\n").rstrip(), encoding="utf-8-sig") == read(clean)


@pytest.mark.parametrize("name", SAMPLES)
def test_random_damage_gives_posts_or_our_own_error(read, name):
    generator, refused = random.Random(0), 0
    for _ in range(400):
        damaged = bytearray(SAMPLES[name].encode())
        index = generator.randrange(len(damaged))
        junk = generator.choice(
            [b"", b"0", b"[]", b"{}", b"null", b'"', b"\n", b"\xff", b"\0", b"-9"]
        )
        damaged[index : index + generator.randrange(8)] = junk
        try:
            read(bytes(damaged))
        except SidelightError as error:
            refused += "corpus" in str(error)
    assert refused > 20


@pytest.mark.parametrize("name", ["pairs", "native", "doccano", "tokens", "label studio"])
def test_a_value_of_the_wrong_kind_gives_posts_or_our_own_error(read, name):
    def variants(value):
        yield from (None, 1, "x", [], {}, [[]], [1], True)
        if isinstance(value, dict):
            yield from (value | {key: new} for key in value for new in variants(value[key]))
        if isinstance(value, list):
            yield from (
                [*value[:p], new, *value[p + 1 :]]
                for p in range(len(value))
                for new in variants(value[p])
            )

    read_back = []
    for variant in variants(json.loads(SAMPLES[name].replace("'", '"'))):
        with contextlib.suppress(SidelightError):
            read_back += read(json.dumps(variant))
    assert all(Post.from_dict(json.loads(post.to_json())) == post for post in read_back)


@pytest.mark.parametrize(
    "tags",
    [
        "B-A-B I-A-B B-A-B O B-C",
        "I-A-B I-A-B B-A-B O I-C",
        "B-A-B E-A-B S-A-B O S-C",
        "B-A-B L-A-B U-A-B O U-C",
    ],
)
def test_every_tag_scheme_gives_the_same_entities(read, tags):
    (post,) = read(
        "-DOCSTART- -X- O\n\n"
        + "".join(f"{w} NN {t}\n" for w, t in zip("vwxyz", tags.split(), strict=True))
    )
    assert names(post) == [("v w", "A-B"), ("x", "A-B"), ("z", "C")]


def test_odd_conll_tokens_keep_their_places(read):
    first, second = read("{\tO\n\xa0\tO\nNew York\tB-LOC\n#tag\tB-X\n \t\nBo\tB-PER")
    assert first.text == "{ \xa0 New York #tag"
    assert (names(first), names(second)) == ([("New York", "LOC"), ("#tag", "X")], [("Bo", "PER")])


def test_pair_rows_of_one_text_and_picture_are_one_post(read):
    row = {
        "token": ["A", "b", "C"],
        "h": {"pos": [2, 3]},
        "t": {"pos": [0, 1]},
        "img_id": "1.jpg",
        "relation": "r",
    }
    rows = [row, row | {"img_id": "2.jpg"}, row | {"h": {"pos": [1, 2]}, "relation": "None"}]
    first, second = read("\n".join(map(repr, rows)))
    assert triples(first) == [("C", "r", "A"), ("b", "None", "A")]
    assert names(second) == [("A", None), ("C", None)]


def test_a_pair_row_is_never_run(read, tmp_path):
    with pytest.raises(SidelightError, match="line 2: this is not JSON"):
        read(SAMPLES["pairs"] + f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert not (tmp_path / "ran").exists()


def test_doccano_counts_utf16_units_and_names_entities_by_id(read):
    entities = [
        {"id": 9, "label": "PER", "start_offset": 3, "end_offset": 6},
        {"id": 0, "label": "LOC", "start_offset": 10, "end_offset": 14},
    ]
    row = {
        "text": "😀 Ann in Oslo",
        "entities": entities,
        "relations": [{"from_id": 9, "to_id": 0, "type": "in"}],
    }
    _, post = read('{"text": "nothing", "entities": []}\n' + json.dumps(row))
    assert triples(post) == [("Ann", "in", "Oslo")]


@pytest.mark.parametrize(
    ("saved", "clean"),
    [
        ("# exported today\nID,Text,\n1,a,\n", "id,text\n1,a\n"),
        ("# id = 1\n# B-X\n", "#\tB-X\n"),
        ("// exported\n" + SAMPLES["tokens"], SAMPLES["tokens"]),
        ("```csv\nid,text\n1,a\n```\n", "id,text\n1,a\n"),
        ('id, text\n1, "a, b"\n', 'id,text\n1,"a, b"\n'),
        (SAMPLES["pairs"].replace("2", "2.0").replace("0,", "'0',"), SAMPLES["pairs"]),
        (SAMPLES["doccano"].replace("3", '"3"'), SAMPLES["doccano"]),
        (SAMPLES["native"].replace("3", "3.0").replace("PER", " PER "), SAMPLES["native"]),
    ],
)
def test_what_other_programs_add_changes_nothing(read, saved, clean):
    assert read(saved) == read(clean) != []


def test_only_a_name_is_taken_for_the_picture(read):
    flag, name = read('{"text": "a", "photo": true}\n{"text": "a", "photo": "p.jpg"}')
    assert (flag.image, flag.extra, name.image) == (None, {"photo": True}, "p.jpg")


def test_integer_tags_need_names(read):
    row = '{"words": ["Ann", "ran"], "ner": [1, 0]}'
    assert names(read(row, Reading(tags=["O", "B-PER"]))[0]) == [("Ann", "PER")]
    with pytest.raises(SidelightError, match=r"line 1: the tag 1 has no name.*corpus\.tags"):
        read(row)


def test_label_studio_rules_are_applied_and_counted(read):
    ends = [span("a", 0, 3, "PER"), span("b", 8, 10, "PER")]
    tasks = [
        task(
            {"result": []},
            {"result": [*ends, arrow("left", "r"), arrow("right")]},
            image="/data/local-files/?d=x/a%20b.jpg",
        ),
        task({"result": [*ends, arrow("bi", "r"), ends[0] | {"type": "hypertextlabels"}]}),
        task({"result": ends, "was_cancelled": True}),
        task(),
        task({"result": [span("a", 3, 6, "PER", text="Ann")]}, text="😀 Ann x"),
        task({"result": [span("a", 2, 5, "PER", text="Ann")]}, text="😀 Ann x"),
    ]
    reading = Reading()
    left, both, old, new = read(json.dumps(tasks), reading)
    assert triples(left) == [("Bo", "r", "Ann")]
    assert NameIndex(["a b.jpg"], ["pics"]).find(left.image) == "a b.jpg"
    assert triples(both) == [("Ann", "r", "Bo"), ("Bo", "r", "Ann")]
    assert names(old) == names(new) == [("Ann", "PER")]
    assert sorted((+reading.notes).values()) == [1, 1, 1, 1, 1]
    assert len(read(json.dumps(tasks), Reading(unlabelled=True))) == 6


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_a_table_is_found_below_its_title(read, delimiter):
    table = 'Export\n\nDate|Body|Photo\n2027-01-02|"a, b; ""c"""|p.jpg\n||\n'.replace(
        "|", delimiter
    )
    assert read(table, Reading(text_column="body")) == [
        Post('a, b; "c"', image="p.jpg", extra={"Date": "2027-01-02"})
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Ann\tB-PER\nLee\tPER\n", "line 2: expected a token and a tag"),
        (
            '{"text": "a"}\n{"text": "a", "entities": [{"start": 0, "end": 2}]}',
            "line 2: the entity 0-2",
        ),
        ('{"body": "a"}', 'line 1: "text" is missing. The fields are: body'),
        ('{"text": "ab", "relations": [{"head": 0, "tail": 1, "label": "r"}]}', "among 0 entities"),
        ("text,id\na,b,c\n", "line 2: the row has 3 cells"),
        ('text,id\n"a,1\nb,2\n', "lines 2 to 3: the quotes do not pair up"),
        ("hello there\n", "starts no format that Sidelight reads"),
        (
            "Ann\tB-PER\nAñn\tB-PER\n".encode("cp1252"),
            "line 2: character 2 is not UTF-8.*--encoding",
        ),
        ("Ann\tO\rBo\tO\r".encode("utf-16") + b"\0\xd8a\0", "line 3: character 1 is not UTF-16"),
        (b"PK\x03\x04 cut", "no whole .xlsx workbook"),
        (b"PAR1 cut", "no whole Parquet file"),
        ('id,text\n1,"Best day\n2,Hi\n3,5 foot 11"\n', "lines 2 to 4: the quotes do not pair up"),
        ('{"text": "Ann Bo", "entities": [{"start": 0, "end": 3, "text": "Bo"}]}', "do not slice"),
    ],
)
def test_mistakes_name_their_line(read, text, message):
    with pytest.raises(SidelightError, match=message):
        read(text)


@given(
    st.text(st.characters(), min_size=2),
    st.dictionaries(st.sampled_from(["date", "link"]), st.text()),
)
def test_any_post_survives_json_lines(text, extra):
    post = Post(
        text, "p", "p.jpg", (Entity(0, 1, "A"), Entity(1, len(text))), (Relation(1, 0, "r"),), extra
    )
    line = post.to_json().encode()
    assert b"\n" not in line
    assert Post.from_dict(json.loads(line)) == post
