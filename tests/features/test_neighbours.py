from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from sidelight.corpus.errors import SidelightError
from sidelight.corpus.post import Entity, Post, Relation
from sidelight.features.bank import Bank, class_of, write_bank
from sidelight.features.store import Store, write_store
from sidelight.features.words import Lexicon, read_lexicon, write_lexicon
from tests.networks import CPU


def test_faiss_and_the_plain_product_find_what_brute_force_does(tmp_path):
    scenes = np.random.default_rng(0).normal(3, size=(30, 1, 16)).astype(np.float16)
    keys = [str(n) for n in range(30)]
    write_store(tmp_path / "grids.h5", {}, keys, ({"scene": scene} for scene in scenes))
    write_bank(
        tmp_path / "bank.faiss", [(key, "PER") for key in keys], Store(tmp_path / "grids.h5")
    )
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


def test_seen_and_unseen_words_find_their_nearest_training_words(tmp_path, monkeypatch):
    monkeypatch.setattr("sidelight.features.words._QUERIES_AT_ONCE", 7)
    table = torch.randn(40, 8, generator=torch.Generator().manual_seed(0)).half().float()
    pieces = {f"w{n}": (n, n + 9)[: 1 + n % 2] for n in range(20)}
    write_lexicon(tmp_path / "words.h5", {}, Lexicon.build(pieces, table, 3))
    lexicon, asked = read_lexicon(tmp_path / "words.h5"), pieces | {"new": (33, 34)}

    def nearest(word):
        def similarity(other):
            return F.cosine_similarity(
                *(table[list(asked[w])].mean(dim=0) for w in (word, other)), dim=0
            )

        return sorted(pieces.keys() - {word}, key=similarity, reverse=True)[:3]

    found = lexicon.similar(list(asked), list(asked.values())).tolist()
    assert [[lexicon.words[row] for row in rows] for rows in found] == list(map(nearest, asked))
