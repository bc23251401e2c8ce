import shutil

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidelight.corpus.errors import SidelightError
from sidelight.corpus.hashing import digest
from sidelight.features.cache import Workers, cached_records
from sidelight.features.extractors.vit import Vit
from sidelight.features.jobs import Job, compute_here
from sidelight.features.record import text_record
from sidelight.features.shards import shard_ranges
from sidelight.features.spec import ExtractorSpec
from sidelight.features.store import Store, write_store

KEYS = [f"k{n:03}" for n in range(150)]


def record(key):
    number = int(key[1:])
    rows = np.random.default_rng(number).normal(size=(number % 4, 300)).astype(np.float16)
    return {"rows": rows, **text_record([f"猫 {number}"] * (number % 3))}


def written(folder, keys=KEYS, previous=None):
    write_store(folder / "vit", {"provenance": "p"}, keys, record, previous)
    return Store(folder / "vit")


def contents(store):
    return {file.name: file.read_bytes() for file in store.folder.iterdir()}


def test_ragged_records_come_back_and_equal_inputs_give_equal_bytes(tmp_path):
    store = written(tmp_path)
    assert (store.provenance, store.get("other")) == ("p", {})
    for key in KEYS:
        assert np.array_equal(store.get(key)["rows"], record(key)["rows"])
        assert store.get(key)["text"].tolist() == record(key)["text"].tolist()
    earlier = written(tmp_path / "again", [*KEYS[40:], "k999"])
    assert contents(written(tmp_path / "again", KEYS, earlier)) == contents(store)


def test_a_shard_is_plain_hdf5(tmp_path):
    store = written(tmp_path)
    with h5py.File(store.folder / f"{next(iter(store.shards))}.h5") as shard:
        assert shard["keys"].asstr()[2] == "k002"
        start, stop = shard["text/offsets"][2:4]
        assert shard["text/rows"].asstr()[start:stop].tolist() == ["猫 2"] * 2


@given(st.integers(0, 10**6), st.integers(0, 300))
def test_shards_start_at_the_least_id_within_reach(seed, count):
    ids = [digest([seed, n])[:16] for n in range(count)]
    ranges = shard_ranges(ids)
    assert [n for span in ranges for n in span] == list(range(count))
    least = [n for n in range(16, count - 16) if ids[n] == min(ids[n - 16 : n + 17])]
    assert [span.start for span in ranges[1:]] == least


@pytest.mark.parametrize("position", [0, 777, 2000])
def test_a_hundredth_more_records_changes_under_a_tenth_of_the_bytes(tmp_path, position):
    keys = [f"k{n}" for n in range(2020)]
    before = contents(written(tmp_path, keys[:2000]))
    after = contents(written(tmp_path, keys[:position] + keys[2000:] + keys[position:2000]))
    new = sum(len(content) for name, content in after.items() if before.get(name) != content)
    assert 0 < new < sum(map(len, after.values())) / 10


def test_a_failed_write_leaves_the_store_as_it_was(tmp_path):
    written(tmp_path, KEYS[:60])
    with pytest.raises(ValueError, match="invalid literal"):
        written(tmp_path, [*KEYS[::-1], "bad"])
    assert all(Store(tmp_path / "vit").get(key) for key in KEYS[:60])


def test_records_of_unlike_shapes_are_refused(tmp_path):
    with pytest.raises(SidelightError, match="records of vit differ"):
        write_store(tmp_path / "vit", {}, "ab", lambda key: {"rows": np.zeros((1, ord(key)))})


def test_damaged_and_foreign_stores_are_refused_and_the_intact_part_is_kept(tmp_path):
    store = written(tmp_path)
    whole = contents(store)
    with pytest.raises(SidelightError, match=r"written for the feature vit.*single-item grids"):
        Store(shutil.copytree(store.folder, tmp_path / "grids"))
    shard = store.folder / f"{next(iter(store.shards))}.h5"
    content = shard.read_bytes()
    at = content.index(record("k003")["rows"].tobytes())
    for damaged in (content[:-999], content[:at] + b"flip" + content[at + 4 :]):
        shard.write_bytes(damaged)
        with pytest.raises(SidelightError, match=r"is damaged.*single-item vit"):
            Store(store.folder).get("k003")
        intact = Store.intact_part(store.folder)
        assert "k003" not in intact and KEYS[-1] in intact
        assert contents(written(tmp_path, KEYS, intact)) == whole


def test_the_cache_computes_only_what_it_lacks(tmp_path, monkeypatch):
    monkeypatch.setenv("SIDELIGHT_CACHE", str(tmp_path))
    computed = []

    def run(keys, **settings):
        def extract(batch):
            computed.extend(batch)
            return [record(key) for key in batch]

        spec = ExtractorSpec("vit", Vit(**settings))
        workers = Workers(spec, lambda jobs: compute_here(extract, jobs, 4))
        computed.clear()
        jobs = [Job(key, lambda key=key: key) for key in keys]
        found = list(map(cached_records(workers, jobs), jobs))
        assert all(
            np.array_equal(entry["rows"], record(key)["rows"])
            for entry, key in zip(found, keys, strict=True)
        )
        return computed

    assert run(KEYS[:9]) == KEYS[:9]
    assert run(KEYS[:10]) == [KEYS[9]]
    next(tmp_path.rglob("k003.npz")).write_bytes(b"PK")
    assert run(KEYS[:10]) == ["k003"]
    assert run(KEYS[:2], precision="half") == KEYS[:2]
