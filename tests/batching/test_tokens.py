from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidelight.batching.collate import collate
from sidelight.batching.passages import Passage, candidates, with_markers
from sidelight.batching.tokens import split_windows
from sidelight.corpus.post import Entity
from sidelight.corpus.words import split_words
from tests import tiny
from tests.networks import TABLE, word_tokenizer

TOKENIZERS = [word_tokenizer(tiny.bert_tokenizer()), word_tokenizer(tiny.roberta_tokenizer())]


@given(st.lists(st.integers(1, 14), min_size=1, max_size=80), st.integers(14, 40))
def test_windows_fit_and_give_every_word_once(lengths, max_length):
    windows = split_windows(lengths, max_length)
    assert [word for window in windows for word in window.kept] == list(range(len(lengths)))
    for window in windows:
        assert sum(lengths[word] for word in window.seen) <= max_length
        assert set(window.kept) <= set(window.seen)


def test_a_word_at_a_seam_has_context_on_both_sides():
    windows = split_windows([1] * 2000, 510)
    assert len(windows) == 5
    assert all(w.kept.start - w.seen.start >= 60 for w in windows[1:])
    assert all(w.seen.stop - w.kept.stop >= 60 for w in windows[:-1])


@pytest.mark.parametrize("tokenizer", TOKENIZERS, ids=["bert", "roberta"])
@given(st.text(st.characters()))
def test_any_text_keeps_words_and_tokens_aligned(tokenizer, text):
    token_ids = [tokenizer.encode(word)[:14] for word in split_words(f"a \ufffd {text}").forms]
    batch = collate([Passage(token_ids)], tokenizer, 14, TABLE)
    assert batch.packs[0].ids[batch.words[0]].tolist() == [item[0] for item in token_ids]


def test_pairs_lie_within_reach_whatever_the_order():
    words = split_words("a b c d e f")
    entities = [Entity(10, 11), Entity(0, 1), Entity(4, 5)]
    assert [(pair.first, pair.second) for pair in candidates(words, entities, 2)] == [
        (1, 2),
        (2, 0),
    ]


def test_markers_surround_the_head_and_the_tail():
    passage = Passage([(10,), (11, 12), (13,), (14,)])
    assert with_markers(passage, range(3, 4), range(0, 2), 0, 60).token_ids == [
        (),
        (2, 10),
        (11, 12, 3),
        (13,),
        (0, 14, 1),
    ]
    long = with_markers(
        replace(passage, token_ids=[(9,) * 5] * 300), range(5, 7), range(200, 290), 0, 14
    )
    assert long.tokens <= 16
    assert [token for word in long.token_ids for token in word if token != 9] == [0, 1, 2, 3]
