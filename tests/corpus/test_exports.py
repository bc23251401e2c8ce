"""Files as other tools export them, through the commands that users run."""

import io
import json
from datetime import datetime

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from sidelight import Post
from sidelight.corpus.readers import Reading, read_posts
from tests.projects import sidelight
from tests.tiny import CASES, SAMPLE, sample_rows, write_rows

BOTH = [("Jordan", "PER"), ("Leeds", "ORG")]


def convert(file, *options, **more):
    ran = sidelight("convert", file, *options, **more)
    assert ran.error is None
    return [json.loads(line) for line in ran.out.splitlines()]


def names(row):
    if "entities" not in row:
        return None
    return [(row["text"][e["start"] : e["end"]], e["label"]) for e in row["entities"]]


@pytest.mark.parametrize(
    ("file", "entities"),
    [
        ("half-labelled.jsonl", [BOTH[:1], [], None]),
        ("prodigy.jsonl", [BOTH[:1]]),
        ("spacy.jsonl", [BOTH]),
        ("opennre-text.jsonl", [[("Jordan", None), ("Leeds", None)]]),
        ("doccano-old.jsonl", [BOTH]),
        ("doccano-graphemes.jsonl", [BOTH]),
        ("doccano-annotators.jsonl", [BOTH[:1], [("Maria", "PER")]]),
        ("hub-tags.jsonl", [BOTH]),
        ("indexed.conll", [BOTH, [("Maria", "PER")]]),
        ("studio-spaces.json", [[("New  York", "LOC")]]),
        ("edges.jsonl", [BOTH]),
        ("utf16-offsets.jsonl", [BOTH[:1]]),
        ("open-quote.tsv", [None] * 4),
        ("twitter-api.jsonl", [None]),
    ],
)
def test_each_tools_export_gives_its_entities_and_converts_to_itself(file, entities, tmp_path):
    rows = convert(CASES / file)
    assert list(map(names, rows)) == entities
    assert convert(write_rows(tmp_path / "again", rows)) == rows


def test_what_stands_beside_the_entities_is_kept():
    (row,) = convert(CASES / "opennre-text.jsonl")
    assert row["relations"] == [{"head": 0, "tail": 1, "label": "member_of"}]
    assert convert(CASES / "twitter-api.jsonl")[0]["original_entities"]["hashtags"]
    texts = [row["text"] for row in convert(CASES / "open-quote.tsv")]
    assert (texts[0], texts[2]) == ('"Best day ever, says Maria', 'She grew to 5 foot 11"')


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("studio-path.json", "the export holds a file's path"),
        ("header-twin.csv", "The columns are: id, kind, message."),
    ],
)
def test_an_ambiguous_export_gets_a_message(file, message):
    assert message in sidelight("convert", CASES / file).error


def test_rows_that_are_left_out_are_counted():
    half, prodigy = (
        sidelight("check", CASES / f"{name}.jsonl").out for name in ("half-labelled", "prodigy")
    )
    assert half.splitlines()[1].split() == ["posts", "2"]
    assert "1 posts are unlabelled, and left out" in half
    assert "1 rows are rejected" in prodigy and "1 rows are ignored" in prodigy


def test_unlabelled_differs_from_labelled_with_none(tmp_path):
    rows = [
        {"text": "a"},
        {"text": "a", "entities": []},
        {"text": "a", "entities": [], "relations": []},
    ]
    assert convert(write_rows(tmp_path / "posts", rows)) == rows
    unlabelled, tagged, whole = map(Post.from_dict, rows)
    assert Post("a") == unlabelled != tagged != whole == Post("a", entities=(), relations=())


@pytest.mark.parametrize("more", [{}, {"entities": []}])
def test_labels_in_an_unknown_field_are_refused_and_the_field_is_named(more, tmp_path):
    file = write_rows(tmp_path / "posts", [{"text": "Ann", "marks": [[0, 3, "PER"]]} | more])
    for command in (["check", file], ["init", tmp_path / "p", "--train", file]):
        assert (
            "no post with a labelled entity (fields not read: marks)" in sidelight(*command).error
        )
    assert not (tmp_path / "p").exists()


def test_copies_that_disagree_are_named(tmp_path):
    rows = [{"id": 7, "text": "Jordan", "label": [[0, 6, label]]} for label in ("PER", "LOC")]
    error = sidelight("check", write_rows(tmp_path / "posts", rows)).error
    assert "posts 1 and 2 are copies of the id 7" in error


@pytest.mark.parametrize(("unit", "shift"), [("code points", 0), ("UTF-16", 2), ("graphemes", -1)])
def test_one_unit_of_offsets_serves_a_whole_file(unit, shift, tmp_path):
    """Alone, the first row's span lies on a word under two of the units."""
    texts = {"👍🏽 a b c d": (5, 6), "👍🏽 Jordan signs": (3, 9)}
    rows = [{"text": t, "label": [[a + shift, b + shift, "X"]]} for t, (a, b) in texts.items()]
    found = convert(write_rows(tmp_path / "posts", rows))
    assert list(map(names, found)) == [[("b", "X")], [("Jordan", "X")]], unit


def test_prodigys_relations_join_its_spans(tmp_path):
    ann, bo = {"start": 0, "end": 3, "label": "PER"}, {"start": 8, "end": 10, "label": "PER"}
    relation = {"head": 2, "child": 0, "head_span": bo, "child_span": ann, "label": "met"}
    row = {"text": "Ann met Bo", "spans": [ann, bo], "relations": [relation], "answer": "accept"}
    (found,) = convert(write_rows(tmp_path / "posts", [row]))
    assert found["relations"] == [{"head": 1, "tail": 0, "label": "met"}]


def test_a_pair_without_a_label_is_not_taken_for_unrelated(tmp_path):
    row = {"token": ["A", "B"], "h": {"pos": [0, 1]}, "t": {"pos": [1, 2]}}
    assert "relations" not in convert(write_rows(tmp_path / "posts", [row]))[0]


def test_conll_keeps_a_token_with_a_space_and_a_number_that_is_a_token(tmp_path):
    (tmp_path / "a").write_text("To O\nNew York B-LOC\nnow O\n")
    (tmp_path / "b").write_text("1 CD O\n2 CD O\n\nAnn NNP B-PER\n")
    assert names(convert(tmp_path / "a")[0]) == [("New York", "LOC")]
    assert [row["text"] for row in convert(tmp_path / "b")] == ["1 2", "Ann"]


@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_a_quoted_text_may_span_lines(delimiter, tmp_path):
    (tmp_path / "table").write_text(f'id{delimiter}text\n1{delimiter}"Hello\nyes, please"\n')
    assert convert(tmp_path / "table") == [{"id": "1", "text": "Hello\nyes, please"}]


@pytest.mark.parametrize(
    ("encoding", "options"),
    [
        ("utf-16", []),
        ("utf-16-be", []),
        ("cp1252", ["--encoding", "cp1252"]),
        ("utf-8", ["--encoding", "gbk"]),
    ],
)
def test_a_mark_or_the_option_names_the_encoding(encoding, options, tmp_path):
    mark = "\ufeff" if encoding in ("utf-16-be", "utf-8") else ""
    content = f"{mark}id\ttext\r\n1\tCafé’s\r\n".encode(encoding)
    (tmp_path / "table").write_bytes(content)
    assert convert(tmp_path / "table", *options) == [{"id": "1", "text": "Café’s"}]
    assert convert("-", *options, stdin=content) == [{"id": "1", "text": "Café’s"}]
    assert "rot13 is not an encoding" in sidelight("convert", "-", "--encoding", "rot13").error


def test_parquet_reads_as_its_json_lines_do(tmp_path):
    rows = [{"image": None} | row for row in sample_rows("dev")] + [{"text": "unlabelled"}]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "posts")
    assert read_posts(tmp_path / "posts") == [*read_posts(SAMPLE / "dev.jsonl"), Post("unlabelled")]


def test_a_hugging_face_dataset_names_its_own_tags(tmp_path):
    row = {"tokens": ["Ann", "ran"], "ner_tags": [1, 0], "day": datetime(2027, 1, 2)}
    row["image"] = {"bytes": b"pixels", "path": "1.jpg"}
    features = {"ner_tags": {"feature": {"names": ["O", "B-PER"]}}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pyarrow.parquet.write_table(
        pyarrow.Table.from_pylist([row], metadata=metadata), tmp_path / "posts"
    )
    (found,) = convert(tmp_path / "posts")
    assert (names(found), found["image"], found["day"][:10]) == (
        [("Ann", "PER")],
        "1.jpg",
        "2027-01-02",
    )


def test_a_workbook_gives_the_rows_of_each_sheet_with_the_text(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "on this export"])
    for month in (1, 2):
        sheet = book.create_sheet(f"month {month}")
        for row in (
            ["Export"],
            ["ID", "Text", "Photo", "date", "change"],
            [],
            [month, 2027, 7, datetime(2027, month, 5), -3.5],
        ):
            sheet.append(row)
    book.save(file := io.BytesIO())
    (tmp_path / "export").write_bytes(file.getvalue())
    reading = Reading()
    assert read_posts(tmp_path / "export", reading) == [
        Post("2027", str(n), "7", extra={"date": f"2027-0{n}-05", "change": -3.5}) for n in (1, 2)
    ]
    assert reading.remarks("it") == ["it: 1 sheets have no text column, and are left out."]
    assert (
        "The columns are: Notes"
        in sidelight("convert", tmp_path / "export", "--text-column", "body").error
    )
