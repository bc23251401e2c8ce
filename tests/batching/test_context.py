from dataclasses import replace

import torch
from hypothesis import given
from hypothesis import strategies as st

from sidelight.batching.context import Context
from sidelight.corpus.words import split_words
from sidelight.features.inputs import PictureInputs
from tests.networks import TABLE, make_model, word_tokenizer

TOKENIZER = word_tokenizer()


@given(st.lists(st.integers(0, 30), max_size=6), st.integers(2, 60))
def test_texts_share_the_length_evenly_and_waste_little(lengths, limit):
    letters = "abcdef"[: len(lengths)]
    pictures = [
        PictureInputs({}, {"ocr": f"{letter} " * n})
        for letter, n in zip(letters, lengths, strict=True)
    ]
    ids = Context(["captions", "ocr"], limit).token_ids(pictures, TOKENIZER)
    kept = [ids.count(TOKENIZER.encode(letter)[0]) for letter in letters]
    assert len(ids) == sum(kept) + sum(map(bool, kept)) <= limit
    cut = [n for n, whole in zip(kept, lengths, strict=True) if n < whole]
    assert not cut or (len(ids) >= limit - 1 and (not min(cut) or min(cut) >= max(kept) - 1))


@torch.no_grad()
def test_the_encoder_reads_the_post_and_then_its_pictures_texts_in_every_window():
    model = make_model(prefix="none", fusion="none", context=["captions"], window=16)
    passage = model.passage(split_words("Say hello to Jaguar " * 5), ("caption",))
    (pack,) = model.collate([passage], TABLE).packs
    ending = [TOKENIZER.last, *TOKENIZER.encode("a"), *TOKENIZER.encode("dog"), TOKENIZER.last]
    windows = [pack.ids[row[mask]].tolist() for row, mask in zip(pack.rows, pack.mask, strict=True)]
    assert len(windows) > 2
    assert all(len(ids) <= 16 and ids[-len(ending) :] == ending for ids in windows)
    batch = model.collate([passage, replace(passage, pictures=())], TABLE)
    assert batch.packs[0].ids[batch.words].tolist() == [[ids[0] for ids in passage.token_ids]] * 2
    with_text, without = model.network(batch).states
    assert not torch.allclose(with_text, without)
