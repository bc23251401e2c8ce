import weakref
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from sidelight.corpus.errors import SidelightError
from sidelight.corpus.post import Entity, Post, Relation
from sidelight.features.bank import Bank, vectors_of
from sidelight.features.bank_file import class_of, write_bank
from sidelight.features.store import Store, write_store
from sidelight.features.words import Lexicon, nearest_tokens
from tests.networks import CPU


def test_faiss_and_the_plain_product_find_what_brute_force_does(tmp_path, monkeypatch):
    scenes = np.random.default_rng(0).normal(3, size=(30, 1, 16)).astype(np.float16)
    keys = [str(n) for n in range(30)]
    write_store(tmp_path / "grids", {}, keys, lambda key: {"scene": scenes[int(key)]})
    write_bank(tmp_path / "bank.faiss", [(key, "PER") for key in keys], Store(tmp_path / "grids"))
    bank = Bank.load(tmp_path / "bank.faiss", CPU)
    raw = torch.from_numpy(scenes[:, 0]).float()
    torch.testing.assert_close(bank.vectors, F.normalize(raw - raw.mean(dim=0), dim=1))
    queries = torch.randn(5, 16, generator=torch.Generator().manual_seed(0))
    brute = [
        sorted(range(30), key=lambda row: -float(query @ bank.vectors[row])) for query in queries
    ]
    for count in (7, 64):
        assert bank.search(queries, count).tolist() == [rows[:count] for rows in brute]
        assert replace(bank, index=None).search(queries, count).tolist() == [
            rows[:count] for rows in brute
        ]
    assert bank.index is not None
    with monkeypatch.context() as patch:
        patch.setattr("sys.platform", "darwin")
        assert Bank.load(tmp_path / "bank.faiss", CPU).index is None
    (tmp_path / "bank.faiss").write_bytes(b"other")
    with pytest.raises(SidelightError, match="single-item bank"):
        Bank.load(tmp_path / "bank.faiss", CPU)


def test_a_class_is_the_entity_types_or_else_the_relation_labels():
    relations = (Relation(0, 1, "r"), Relation(1, 0, "None"))
    assert (
        class_of(Post("ab", entities=(Entity(0, 1, "B"), Entity(1, 2, "A")), relations=relations))
        == "A B"
    )
    assert class_of(Post("ab", entities=(Entity(0, 1), Entity(1, 2)), relations=relations)) == "r"


def test_each_word_finds_its_nearest_training_tokens(monkeypatch):
    monkeypatch.setattr("sidelight.features.words._QUERIES_AT_ONCE", 7)
    table = torch.randn(40, 8, generator=torch.Generator().manual_seed(0)).half().float()
    tokens = torch.arange(5, 25)
    lexicon = Lexicon.of(tokens, nearest_tokens(tokens, table, 3), table)
    asked = [(n, n + 9)[: 1 + n % 2] for n in range(30)] * 2

    def nearest(ids):
        def similarity(token):
            return F.cosine_similarity(table[list(ids)].mean(dim=0), table[token], dim=0)

        others = [token for token in tokens.tolist() if (token,) != ids]
        return sorted(others, key=similarity, reverse=True)[:3]

    for _ in range(2):
        assert tokens[lexicon.similar(list(map(str, asked)), asked)].tolist() == list(
            map(nearest, asked)
        )
        lexicon.remember(asked)


@pytest.mark.parametrize("topics", [8, 3000])
def test_a_large_bank_is_searched_approximately(topics, tmp_path, monkeypatch):
    monkeypatch.setattr("sidelight.features.bank._MOST_SCANNED", 2999)
    draw, keys = np.random.default_rng(0), [str(n) for n in range(3000)]
    scenes = 2 * draw.normal(size=(topics, 1, 16))[np.arange(3000) % topics]
    scenes += draw.normal(size=scenes.shape)
    grids = SimpleNamespace(get=lambda key, _: {"scene": scenes[int(key)].astype(np.float16)})
    write_bank(tmp_path / "bank.faiss", [(key, "PER") for key in keys], grids)
    bank = Bank.load(tmp_path / "bank.faiss", CPU)
    assert bank.index.nprobe < bank.index.nlist
    queries = F.normalize(
        bank.vectors[7::50] + 0.05 * torch.randn(60, 16, generator=torch.manual_seed(0))
    )
    exact = replace(bank, index=None).search(queries, 64).tolist()
    found = bank.search(queries, 64).tolist()
    assert sum(len({*a} & {*b}) for a, b in zip(exact, found, strict=True)) > 0.95 * 60 * 64
    assert bank.search(queries, 3000).sort().values.equal(torch.arange(3000).expand(60, -1))


def test_the_vectors_are_the_indexs_own_and_keep_it_alive():
    import faiss

    index = faiss.IndexFlatIP(4)
    index.add(np.eye(4, dtype=np.float32))
    vectors, alive = vectors_of(index), weakref.ref(index)
    assert vectors.data_ptr() == int(index.get_xb())
    del index
    assert alive() is not None
    assert vectors.equal(torch.eye(4))
    del vectors
    assert alive() is None
