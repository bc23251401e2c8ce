import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import pytest

from sidelight.app.project.init import init_project
from sidelight.corpus import download
from sidelight.corpus.benchmarks import descriptions_of, locate
from sidelight.corpus.errors import SidelightError
from sidelight.corpus.hashing import hash_file
from sidelight.corpus.readers import read_posts
from sidelight.corpus.recipes import BENCHMARKS
from sidelight.corpus.settings import CorpusSettings
from sidelight.stages.params import load_params

TEXT = b"IMGID:1\nAnn\tB-PER\n\nIMGID:2\nBo\tB-PER\n\n" * 2000
TABLE = (
    b"id\timages\tcategory\ttexts\tattribute_names\tattribute_values\n"
    b'1\t1.jpg\tShoes\t"[Title] A 3"" heel"\tHeel Height\tMid Heel\n'
)
DESCRIPTIONS = b"imgid:1###A dog.\n\nIt runs.\nimgid:2###\n"


class Source(BaseHTTPRequestHandler):
    """Serves `files` by name. `faults` holds what goes wrong with a name's next requests."""

    def do_GET(self):
        name = unquote(self.path.rpartition("/")[2])
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.server.asked.append((name, start))
        fault = (self.server.faults.get(name) or [None]).pop(0)
        if isinstance(fault, tuple):
            self.send_response(fault[0])
            self.send_header("Retry-After", fault[1])
            return self.end_headers()
        if isinstance(fault, int) or name not in self.server.files:
            return self.send_error(fault or 404)
        body = self.server.files[name][start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def source(monkeypatch, tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Source)
    server.asked, server.faults, server.files = [], {}, {"1.jpg": b"picture"}

    def served(source, content):
        server.files |= dict.fromkeys(source.files, content)
        checksum = hashlib.sha256(content).hexdigest()
        return replace(source, files=dict.fromkeys(source.files, checksum))

    for name, real in BENCHMARKS.items():
        texts = served(real.texts, TABLE if real.tables else TEXT)
        descriptions = real.descriptions and served(real.descriptions, DESCRIPTIONS)
        monkeypatch.setitem(BENCHMARKS, name, replace(real, texts=texts, descriptions=descriptions))
    monkeypatch.setenv("SIDELIGHT_MIRROR", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("SIDELIGHT_CACHE", str(tmp_path))
    monkeypatch.setattr(download, "FIRST_PAUSE", 0)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_a_benchmark_arrives_once_and_lists_its_missing_pictures(source):
    corpus = locate(CorpusSettings(name="twitter2017"), pictures=True)
    assert Path(corpus.dev).read_bytes() == TEXT
    assert [file.name for file in Path(corpus.images).glob("*.jpg")] == ["1.jpg"]
    assert Path(corpus.images).with_name("missing.txt").read_text() == "2\n"
    source.asked.clear()
    assert locate(CorpusSettings(name="twitter2017"), pictures=True) == corpus
    assert not source.asked


def test_a_broken_transfer_is_retried_from_where_it_stopped(source):
    source.faults["train.txt"] = [503, "cut"]
    corpus = locate(CorpusSettings(name="twitter2015"), pictures=False)
    assert Path(corpus.train).read_bytes() == TEXT
    assert [start > 0 for name, start in source.asked if name == "train.txt"] == [
        False,
        False,
        True,
    ]
    assert corpus.images is None


def test_a_failing_server_is_not_taken_for_a_missing_picture(source):
    source.faults["1.jpg"] = [500] * download.ATTEMPTS
    with pytest.raises(SidelightError, match=r"answered 500.*save it as .*1\.jpg"):
        locate(CorpusSettings(name="twitter2015"), pictures=True)
    assert (
        Path(locate(CorpusSettings(name="twitter2015"), pictures=True).images) / "1.jpg"
    ).exists()


def test_a_wrong_checksum_leaves_no_file(source, tmp_path):
    source.files["train.txt"] = b"other"
    with pytest.raises(SidelightError, match="wrong checksum"):
        locate(CorpusSettings(name="twitter2015"), pictures=False)
    assert not list(tmp_path.rglob("train.txt"))


def test_mnre_says_where_its_pictures_come_from_and_go(source, tmp_path):
    assert Path(locate(CorpusSettings(name="mnre"), pictures=False).dev).name == "mnre_val .txt"
    with pytest.raises(SidelightError, match=r"mnre_image/README\.md.*corpora.mnre.images"):
        locate(CorpusSettings(name="mnre"), pictures=True)
    (tmp_path / "corpora/mnre/images").mkdir()
    assert locate(CorpusSettings(name="mnre"), pictures=True).images


def test_the_checksums_are_those_of_the_real_files(shared_data):
    for name, benchmark in BENCHMARKS.items():
        for file, checksum in benchmark.texts.files.items():
            assert benchmark.tables or hash_file(shared_data / name / file) == checksum


def test_the_products_tables_become_posts_with_their_photographs(source):
    corpus = locate(CorpusSettings(name="products"), pictures=True)
    post = read_posts(Path(corpus.train))[0]
    assert post.text == 'Heel Height: A 3" heel'
    assert [(e.text, e.label) for e in post.entities] == [("Heel Height", "Mid Heel")]
    assert (Path(corpus.images) / post.image).read_bytes() == b"picture"
    assert corpus.dev is corpus.test is None


def test_the_fine_types_take_each_picture_from_whichever_source_has_it(source):
    source.faults["1.jpg"] = [404]
    corpus = locate(CorpusSettings(name="twitter_fine"), pictures=True)
    assert (Path(corpus.images) / "1.jpg").exists()


def test_a_project_on_the_fine_types_reads_their_descriptions(source, tmp_path):
    init_project(tmp_path / "p", overrides={"corpus.name": "twitter_fine"})
    params = load_params(tmp_path / "p/params.yaml")
    assert (params.model.context, params.captions.backend) == (["captions"], "file")
    assert (tmp_path / "p" / params.captions.file).read_text() == "1.jpg\tA dog. It runs.\n"
    assert descriptions_of("mnre") is None


@pytest.mark.parametrize(
    ("faults", "seconds"), [([(429, "1800")], 1800), ([(403, "90")], 90), ([429] * 30, 1800)]
)
def test_a_rate_limit_is_waited_out(source, monkeypatch, faults, seconds):
    source.faults["1.jpg"], pauses = list(faults), []
    monkeypatch.setattr(download.time, "sleep", pauses.append)
    corpus = locate(CorpusSettings(name="twitter2015"), pictures=True)
    assert (Path(corpus.images) / "1.jpg").read_bytes() == b"picture"
    assert sum(pauses) == seconds


def test_a_limit_of_days_is_not_waited_for(source):
    source.faults["train.txt"] = [(429, "999999")]
    with pytest.raises(SidelightError, match="answered 429"):
        locate(CorpusSettings(name="twitter2015"), pictures=False)
