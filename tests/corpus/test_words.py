import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidelight.corpus.words import split_words


@pytest.mark.parametrize(
    ("raw", "tokenised"),
    [
        ("#Leeds won, @user:", "# Leeds won , @ user :"),
        ("Jordan's in the U.S.", "Jordan 's in the U . S ."),
        ("go👩‍🚀go\nnow", "go 👩‍🚀 go now"),
        ("see https://t.co/a1B.", "see http://x.org/other ."),
        ("仕女图纵184厘米", "仕 女 图 纵 1 8 4 厘 米"),
    ],
)
def test_raw_and_tokenised_text_give_the_same_words(raw, tokenised):
    assert split_words(raw).forms == split_words(tokenised).forms


def test_words_keep_their_marks_and_digits():
    assert split_words("Zoe\u0308 हिन्दी 2017 in 東京").forms == [
        "Zoë",
        "हिन्दी",
        "2017",
        "in",
        "東",
        "京",
    ]


@given(st.text(st.characters()))
def test_words_are_ordered_and_cover_every_letter(text):
    words = split_words(text)
    edges = [edge for pair in zip(words.starts, words.ends, strict=True) for edge in pair]
    assert edges == sorted(edges)
    assert all(spelling.encode() for spelling in words.forms)
    for index, character in enumerate(text):
        if character.isalnum():
            (word,) = words.covering(index, index + 1)
            assert words.starts[word] <= index < words.ends[word]
