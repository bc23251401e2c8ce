from types import SimpleNamespace

import pytest
import torch

from sidelight.batching.collate import collate
from sidelight.batching.passages import Passage
from sidelight.corpus.encoders import PACKED_FAMILIES, check_family
from sidelight.corpus.errors import SidelightError
from sidelight.corpus.onnx_runtime import onnxruntime
from sidelight.models.attention import Prefix, packed_attention
from sidelight.models.encoder import text_encoder
from sidelight.models.exported import ExportedEncoder
from tests import tiny
from tests.networks import TABLE, word_tokenizer

PIECES = [[(7, 8), (9,), (10, 11, 12)], [(13,)], [(14,), (15,)]]


def batch_of(token_ids, max_length=60):
    return collate([Passage(item) for item in token_ids], word_tokenizer(), max_length, TABLE)


def random_prefix(mask, decoupled=False):
    return Prefix(*torch.randn(2, 2, *mask.shape, 32), mask, decoupled)


@pytest.mark.parametrize("family", tiny.FAMILIES)
@torch.no_grad()
def test_no_prefix_and_a_fully_masked_one_give_the_stock_output(family):
    stock, encoder, batch = (
        tiny.transformer(family, initializer_range=0.2),
        text_encoder(tiny.transformer(family, initializer_range=0.2)),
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
    if family in PACKED_FAMILIES:
        with_prefix = encoder(batch, random_prefix(~masked.mask))
        assert not torch.allclose(encoder(batch), with_prefix, atol=1e-3)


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
        text_encoder(tiny.transformer()),
        random_prefix(torch.ones(3, 2, dtype=torch.bool)),
    )
    whole = batch_of(PIECES)
    monkeypatch.setattr("sidelight.batching.collate._TOKENS_PER_PACK", 8)
    assert len(batch_of(PIECES).packs) == 2
    torch.testing.assert_close(encoder(batch_of(PIECES), prefix), encoder(whole, prefix))


@pytest.mark.parametrize("family", ["gpt2", "bart", "vit"])
def test_what_is_no_text_encoder_is_refused(family):
    with pytest.raises(SidelightError, match=f"is a {family} model, which is no text encoder"):
        check_family(tiny.config_of(family).to_dict())


@pytest.mark.parametrize("family", PACKED_FAMILIES)
@torch.no_grad()
def test_an_exports_embeddings_are_the_stock_ones(family, monkeypatch):
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *_, **__: None)
    stock, (pack,) = text_encoder(tiny.transformer(family)), batch_of(PIECES).packs
    weights = {k: v.normal_() for k, v in stock.state_dict().items() if ".embeddings" in k}
    exported = ExportedEncoder(stock.transformer.config.to_dict(), None)
    exported.load_state_dict(weights)
    torch.testing.assert_close(exported.embed(pack), stock.embed(pack), atol=1e-4, rtol=0)
    assert (exported.width, exported.layers, exported.max_tokens) == (
        stock.width,
        stock.layers,
        stock.max_tokens,
    )
