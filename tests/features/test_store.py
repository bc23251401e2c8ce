from types import SimpleNamespace

import numpy as np
import pytest

from sidelight.corpus.errors import SidelightError
from sidelight.features.cache import Workers, cached_records
from sidelight.features.jobs import Job, compute_here
from sidelight.features.record import text_record
from sidelight.features.store import Store, write_store

KEYS = [f"k{n:03}" for n in range(150)]


def record(key):
    number = int(key[1:])
    rows = np.random.default_rng(number).normal(size=(number % 4, 300)).astype(np.float16)
    return {"rows": rows, **text_record([f"猫 {number}"] * (number % 3))}


def written(folder):
    write_store(folder / "vit.h5", {"revision": "r"}, KEYS, map(record, KEYS))
    return folder / "vit.h5"


def test_ragged_records_come_back_and_equal_inputs_give_equal_bytes(tmp_path):
    store = Store(written(tmp_path))
    assert (store.origin, store.get("other")) == ({"revision": "r"}, None)
    for key in KEYS:
        assert np.array_equal(store.get(key)["rows"], record(key)["rows"])
        assert store.get(key)["text"].tolist() == record(key)["text"].tolist()
    assert written(tmp_path / "again").read_bytes() == store.path.read_bytes()


def test_a_failed_write_leaves_no_file(tmp_path):
    with pytest.raises(ValueError, match="invalid literal"):
        write_store(tmp_path / "vit.h5", {}, KEYS, map(record, [*KEYS[:100], "bad"]))
    assert not list(tmp_path.iterdir())


def test_damaged_and_foreign_files_are_refused_with_the_stage_to_rerun(tmp_path):
    path = written(tmp_path)
    whole = path.read_bytes()
    (tmp_path / "grids.h5").write_bytes(whole)
    with pytest.raises(SidelightError, match=r"written by the stage vit.*single-item grids"):
        Store(tmp_path / "grids.h5")
    place = whole.index(record("k003")["rows"].tobytes())
    for damaged in (whole[:-999], whole[:place] + b"flip" + whole[place + 4 :]):
        (tmp_path / "copy").write_bytes(damaged)
        (tmp_path / "copy").replace(path)
        with pytest.raises(SidelightError, match=r"is damaged.*single-item vit"):
            Store(path).get("k003")


def test_the_cache_computes_only_what_it_lacks(tmp_path, monkeypatch):
    monkeypatch.setenv("SIDELIGHT_CACHE", str(tmp_path))
    computed = []

    def run(keys, **identity):
        def extract(batch):
            computed.extend(batch)
            return [record(key) for key in batch]

        recipe = SimpleNamespace(stage="vit", identity=identity)
        workers = Workers(recipe, lambda jobs: compute_here(extract, jobs, 4))
        computed.clear()
        found = list(cached_records(workers, [Job(key, lambda key=key: key) for key in keys]))
        assert all(
            np.array_equal(own["rows"], record(key)["rows"])
            for own, key in zip(found, keys, strict=True)
        )
        return computed

    assert run(KEYS[:9]) == KEYS[:9]
    assert run(KEYS[:10]) == [KEYS[9]]
    next(tmp_path.rglob("k003.npz")).write_bytes(b"PK")
    assert run(KEYS[:10]) == ["k003"]
    assert run(KEYS[:2], size=2) == KEYS[:2]
