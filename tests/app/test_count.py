import csv
import io
from datetime import date, datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidelight.corpus.dates import days_of
from sidelight.corpus.errors import SidelightError
from tests.projects import sidelight
from tests.tiny import write_rows

SPELLINGS = [
    "%Y-%m-%d",
    "%Y-%m-%dT%H:%M:%S.000Z",
    "%Y-%m-%d %H:%M:%S+09:00",
    "%Y/%m/%d %H:%M",
    "%Y%m%d",
    "%a %b %d %H:%M:%S +0000 %Y",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%B %d, %Y at %I:%M %p",
    "%I:%M %p · %b %d, %Y",
    "%d-%b-%y",
    "%Y年%m月%d日",
]


def post(when, *names, picture=(), **fields):
    def marked(names):
        starts = [sum(len(name) + 2 for name in names[:n]) for n in range(len(names))]
        return ", ".join(names), [
            {"start": start, "end": start + len(name), "label": "LOC", "score": 0.6}
            for start, name in zip(starts, names, strict=True)
        ]

    keys = ("text", "entities", "image_text", "image_entities")
    return dict(zip(keys, marked(names) + marked(picture), strict=True)) | {"date": when} | fields


@pytest.fixture
def count(tmp_path):
    return lambda rows, *options: sidelight("count", write_rows(tmp_path / "f", rows), *options)


def table(ran):
    assert ran.error is None
    return [",".join(row) for row in csv.reader(io.StringIO(ran.out))][1:]


@given(st.datetimes(datetime(2001, 1, 1), datetime(2060, 1, 1)), st.sampled_from(SPELLINGS))
def test_any_spelling_gives_the_day_that_is_written(moment, spelling):
    assert days_of({(text := moment.strftime(spelling)): ""}) == {text: moment.date()}


@given(st.dates(date(2001, 1, 1), date(2060, 1, 1)), st.sampled_from("/.-"), st.booleans())
def test_numbers_in_a_given_order_are_read_in_it(day, mark, day_first):
    parts = (day.day, day.month, day.year) if day_first else (day.month, day.day, day.year)
    text, order = mark.join(map(str, parts)) + " 23:59", ["month-first", "day-first"][day_first]
    assert days_of({text: ""}, order) == {text: day}


@pytest.mark.parametrize("text", ["45382", "45382.75", "1711886400", "1711886400000"])
def test_a_spreadsheets_and_unixs_counts_are_days(text):
    assert days_of({text: ""}) == {text: date(2024, 3, 31)}


@pytest.mark.parametrize("text", ["yesterday", "March 2024", "Mar 3", "12:30", "7", "2024-02-30"])
def test_a_part_of_a_date_is_never_filled_in(text):
    with pytest.raises(SidelightError, match=r"row 2: .* is no whole date"):
        days_of({text: "row 2"})


def test_the_order_of_day_and_month_comes_from_the_file_or_the_option(count):
    unclear = [post("03/04/2024", "Leeds")]
    assert "--date-order day-first" in count(unclear).error
    assert table(count(unclear, "--date-order", "month-first")) == ["2024-03-04,LOC,Leeds,1,0"]
    assert table(count([*unclear, post("13/04/2024")])) == ["2024-04-03,LOC,Leeds,1,0"]
    assert "Spell all dates alike" in count([post("13/04/2024"), post("04/13/2024")]).error
    assert "no day-first date" in count([post("04/13/2024")], "--date-order", "day-first").error


def test_spellings_and_aliases_are_one_name_and_a_post_counts_once(count, tmp_path):
    (tmp_path / "aliases.csv").write_text("Alias;Name\nnyc;New York\nBig Apple;NYC\n")
    rows = [
        post("2024-03-01", "Leeds", "#leeds", picture=["LEEDS", "Big Apple"]),
        post("2024-03-01 23:00", "Leeds", "@NYC"),
        post("2024-03-02", "@ Leeds"),
        post("", "Leeds"),
        {"error": "It could not be read."},
    ]
    assert table(count(rows, "--aliases", tmp_path / "aliases.csv")) == [
        "2024-03-01,LOC,Leeds,2,0",
        "2024-03-01,LOC,New York,2,1",
        "2024-03-02,LOC,Leeds,1,0",
        ",LOC,Leeds,1,0",
    ]
    assert table(count(rows, "--min-score", 0.7)) == []


def test_a_post_in_two_overlapping_exports_counts_once(tmp_path):
    rows = [post("2024-03-01", "Leeds", id=n) for n in range(3)]
    files = write_rows(tmp_path / "a", rows[:2]), write_rows(tmp_path / "b", rows[1:])
    assert table(sidelight("count", *files)) == ["2024-03-01,LOC,Leeds,3,0"]


def test_a_spreadsheet_takes_no_name_for_a_formula_and_no_other_file_is_replaced(count, tmp_path):
    rows, book = [post("2024-03-01", "=1+1")], tmp_path / "counts.xlsx"
    assert table(count(rows)) == ["2024-03-01,LOC,'=1+1,1,0"]
    for _ in range(2):
        assert count(rows, "--output", book).error is None
    opened = openpyxl.load_workbook(book)
    cells = [(cell.value, cell.data_type) for cell in opened.active[2]]
    assert cells[:4] == [(datetime(2024, 3, 1), "d"), ("LOC", "s"), ("=1+1", "s"), (1, "n")]
    opened.active["F1"], opened.active["F2"] = "notes", "mine"
    opened.save(book)
    assert "is no table of counts" in count(rows, "--output", book).error


def test_the_column_of_dates_is_found_or_asked_for(count):
    row = post(None, "Leeds")
    del row["date"]
    assert table(count([row | {"Posted at": "2024-03-01"}])) == ["2024-03-01,LOC,Leeds,1,0"]
    both = [row | {"Posted at": "2024-03-01", "fetch time": "2024-05-05"}]
    assert "Name one in --date-column" in count(both).error
    assert table(count(both, "--date-column", "fetch time")) == ["2024-05-05,LOC,Leeds,1,0"]
    assert "has no column of dates" in count([row]).error
    assert "holds no entities" in count([{"text": "Leeds", "date": "2024-03-01"}]).error
