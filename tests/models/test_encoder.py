from types import SimpleNamespace

import pytest
import torch

from sidelight.batching.collate import collate
from sidelight.batching.passages import Passage
from sidelight.corpus.errors import SidelightError
from sidelight.models.encoder import Prefix, TextEncoder, packed_attention
from tests import tiny
from tests.networks import TABLE, word_tokenizer

PIECES = [[(7, 8), (9,), (10, 11, 12)], [(13,)], [(14,), (15,)]]


def batch_of(token_ids, max_length=60):
    return collate([Passage(item) for item in token_ids], word_tokenizer(), max_length, TABLE)


def random_prefix(mask, decoupled=False):
    return Prefix(*torch.randn(2, 2, *mask.shape, 32), mask, decoupled)


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
@torch.no_grad()
def test_no_prefix_and_a_fully_masked_one_give_the_stock_output(family):
    stock, encoder, batch = (
        tiny.transformer(family),
        TextEncoder(tiny.transformer(family)),
        batch_of(PIECES),
    )
    masked = random_prefix(torch.zeros(3, 4, dtype=torch.bool))
    for states in (
        encoder(batch, prefix) for prefix in (None, masked, random_prefix(masked.mask, True))
    ):
        for post, words in enumerate(PIECES):
            ids = torch.tensor([[2, *(piece for word in words for piece in word), 3]])
            firsts = [1 + sum(map(len, words[:word])) for word in range(len(words))]
            expected = stock(input_ids=ids).last_hidden_state[0, firsts]
            torch.testing.assert_close(states[post, : len(words)], expected, atol=1e-5, rtol=0)
    assert not torch.allclose(
        encoder(batch), encoder(batch, random_prefix(~masked.mask)), atol=1e-3
    )


@pytest.mark.parametrize("decoupled", [False, True])
def test_attention_is_equation_14_or_a_softmax_each(decoupled):
    torch.manual_seed(0)
    (pack,) = batch_of(PIECES).packs
    prefix = random_prefix(torch.tensor([[True, False], [False, False], [True, True]]), decoupled)
    query, key, value = torch.randn(3, 1, 2, len(pack.ids), 16)
    layer = SimpleNamespace(layer_idx=1, config=SimpleNamespace(num_hidden_layers=2))
    attended, _ = packed_attention(layer, query, key, value, None, pack=pack, prefix=prefix)
    for post, item in enumerate([slice(0, 8), slice(8, 11), slice(11, 15)]):
        for head, part in enumerate([slice(0, 16), slice(16, 32)]):
            keys = torch.cat([prefix.keys[1, post, prefix.mask[post], part], key[0, head, item]])
            values = torch.cat(
                [prefix.values[1, post, prefix.mask[post], part], value[0, head, item]]
            )
            slots = int(prefix.mask[post].sum())
            groups = [slice(slots), slice(slots, None)] if decoupled else [slice(None)]
            expected = sum(
                (query[0, head, item] @ keys[group].T / 4).softmax(dim=1) @ values[group]
                for group in groups
            )
            torch.testing.assert_close(attended[0, item, head], expected)


@torch.no_grad()
def test_several_packs_give_what_one_does(monkeypatch):
    encoder, prefix = (
        TextEncoder(tiny.transformer()),
        random_prefix(torch.ones(3, 2, dtype=torch.bool)),
    )
    whole = batch_of(PIECES)
    monkeypatch.setattr("sidelight.batching.collate._TOKENS_PER_PACK", 8)
    assert len(batch_of(PIECES).packs) == 2
    torch.testing.assert_close(encoder(batch_of(PIECES), prefix), encoder(whole, prefix))


def test_another_family_is_refused():
    with pytest.raises(SidelightError, match=r"is a albert model\. Use one of the families bert"):
        TextEncoder(tiny.transformer("albert"))
