import subprocess
import sys
import time

import pytest
from PIL import Image

from sidelight.corpus.cache_folder import find_once
from sidelight.features import jobs
from sidelight.features.store import Store
from tests.projects import make_project, run_stages, sidelight
from tests.tiny import write_rows


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    """Gives the files of a corpus with that many pictures, and an empty cache."""
    monkeypatch.setenv("SIDELIGHT_CACHE", str(tmp_path / "cache"))
    (tmp_path / "pictures").mkdir()

    def write(count):
        for n in range(count):
            Image.new("RGB", (8, 8), (n % 256, n // 256, 0)).save(tmp_path / f"pictures/{n}.png")
        entities = [{"start": 0, "end": 1, "label": "X"}]
        rows = [{"text": f"a {n}", "image": f"{n}.png", "entities": entities} for n in range(count)]
        posts = write_rows(tmp_path / "posts", rows)
        return {"corpus.train": posts, "corpus.images": tmp_path / "pictures"}

    return write


def test_one_more_picture_in_a_hundred_computes_that_one(corpus, tiny, tmp_path, caplog):
    caplog.set_level("INFO", "sidelight")
    stages = ("sources", "prepare", "thumbnails", "captions", "regions", "grids", "vit")
    project = run_stages(make_project(tmp_path / "p", tiny, "both", corpus(100)), *stages)
    files = corpus(101)
    run_stages(make_project(tmp_path / "another", tiny, "both", files), *stages)
    assert caplog.text.count("100 cached, 1 to compute") == 5
    sidelight("cache", "--clear")
    run_stages(project, *stages)
    assert caplog.text.count(": 0 cached, 1 to compute") == 5
    for stage in stages[2:]:
        grown, fresh = (
            Store(tmp_path / name / "artifacts/features" / stage) for name in ("p", "another")
        )
        assert (grown.header, grown.shards) == (fresh.header, fresh.shards)


def test_two_projects_fill_the_cache_at_once_while_it_is_cleared(corpus, tiny, tmp_path):
    projects = [make_project(tmp_path / name, tiny, "both", corpus(600)) for name in "abc"]
    script = "import sidelight.stages.run as s; [*map(s.run_stage, s.STAGES[:3])]"
    running = [subprocess.Popen([sys.executable, "-c", script], cwd=item) for item in projects[:2]]
    while len(list(tmp_path.glob("cache/features/*/*"))) < 100 and running[0].poll() is None:
        time.sleep(0.01)
    assert sidelight("cache", "--clear").error is None
    assert [process.wait() for process in running] == [0, 0]
    run_stages(projects[2], "sources", "prepare", "thumbnails")
    stores = [Store(project / "artifacts/features/thumbnails") for project in projects]
    assert len(stores[0]) == 600
    assert stores[0].shards == stores[1].shards == stores[2].shards
    assert "thumbnails" in sidelight("cache").out
    assert "thumbnails" not in sidelight("cache", "--clear").out


@pytest.mark.parametrize(("seconds_each", "largest"), [(0.1, 16), (7, 4), (100, 2)])
def test_a_slow_model_gets_batches_that_end_within_a_minute(monkeypatch, seconds_each, largest):
    sizes = []
    monkeypatch.setattr(jobs.time, "monotonic", lambda: sum(sizes) * seconds_each)

    def extract(subjects):
        sizes.append(len(subjects))
        return subjects

    work = [jobs.Job(str(n), lambda n=n: n) for n in range(50)]
    assert all(job.content == item for job, item in jobs.compute_here(extract, work, 16))
    assert (sum(sizes), max(sizes)) == (50, largest)


def test_a_stopped_scan_keeps_what_it_found(corpus, tmp_path):
    paths, seen = {str(n): tmp_path / str(n) for n in range(300)}, []

    def find(path):
        seen.append(path)
        if path.name == "299" and len(seen) <= 300:
            raise KeyboardInterrupt
        return path.name

    with pytest.raises(KeyboardInterrupt):
        find_once("names", paths, find)
    assert find_once("names", paths, find) == {name: name for name in paths}
    assert len(seen) == 300 + 300 - 256


def test_the_cache_keeps_each_precision_apart(corpus, tiny, tmp_path, caplog, monkeypatch):
    caplog.set_level("INFO", "sidelight")
    files = corpus(5)

    def extract(name, x86, **changes):
        monkeypatch.setattr("sidelight.features.runtime._x86", lambda device: x86)
        monkeypatch.setattr("sidelight.features.runtime.swap", lambda *_: None)
        caplog.clear()
        project = make_project(tmp_path / name, tiny, "deha", files, train__device="cpu", **changes)
        run_stages(project, "sources", "prepare", "grids")
        return Store(project / "artifacts/features/grids").provenance[
            "precision"
        ], "grids: 5 cached" in caplog.text

    assert extract("a", True) == ("int8", False)
    assert extract("b", False) == ("float32", False)
    assert extract("c", True) == ("int8", True)
