"""The steps of docs/team.md, with a folder and with an S3 server on loopback."""

import json
import re

import boto3
import pytest
from moto.server import ThreadedMotoServer

from tests.projects import set_params

pytestmark = pytest.mark.xdist_group("dvc")


@pytest.fixture
def s3(monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "test")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    address = "http://{}:{}".format(*server.get_host_and_port())
    boto3.client("s3", endpoint_url=address).create_bucket(Bucket="team")
    yield address
    server.stop()


def change_the_rate(clone):
    set_params(clone, train__learning_rate=1e-3)
    return {"train", "evaluate"}


def mend_a_label(clone):
    posts = clone / "sample/train.jsonl"
    posts.write_text(posts.read_text("utf-8").replace('"ORG"', '"LOC"', 1), "utf-8")
    return {"prepare", "words", "bank", "train", "evaluate"}


@pytest.mark.parametrize(
    ("remote", "change"),
    [("folder", mend_a_label), pytest.param("s3", change_the_rate, marks=pytest.mark.slow)],
)
def test_a_teammate_trains_with_no_pictures_cache_or_vision_models(
    shell, project, tmp_path, request, remote, change
):
    if remote == "s3":
        shell(project, "dvc", "remote", "add", "--default", "team", "s3://team/sidelight")
        shell(
            project, "dvc", "remote", "modify", "team", "endpointurl", request.getfixturevalue("s3")
        )
    else:
        shell(project, "dvc", "remote", "add", "--default", "team", tmp_path / "remote")
    shell(project, "git", "rm", "-r", "--cached", "sample/pictures")
    shell.commit(project, "dvc.lock", ".dvc/config", "metrics.json")
    shell(project, "dvc", "push")
    shell(tmp_path, "git", "init", "--bare", "origin")
    shell(project, "git", "push", tmp_path / "origin", "HEAD")

    clone, cache = tmp_path / "else where/clone", tmp_path / "empty cache"
    shell.variables["SIDELIGHT_CACHE"] = str(cache)
    shell(tmp_path, "git", "clone", "origin", clone)
    assert [path.name for path in (clone / "weights").iterdir()] == ["bert"]
    assert not (clone / "sample/pictures").exists()
    shell(clone, "dvc", "pull")
    touched = change(clone)
    ran = re.findall(r"Running stage '(\w+)'", shell(clone, "dvc", "repro"))
    assert set(ran) == {"sources", *touched}
    assert not (cache / "features").exists()
    assert "data:image/jpeg" in (clone / "report/index.html").read_text("utf-8")
    assert json.loads((clone / "metrics.json").read_bytes())["test"]["entities"]["f1"] > 0
    weights = "artifacts/model/model.safetensors"
    assert (clone / weights).read_bytes() != (project / weights).read_bytes()
