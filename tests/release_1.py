"""What the release with format version 1 stored, on tiny models: `release_1.tar.xz`.

To make it again, run this file with that release first on PYTHONPATH and on PATH.
"""

import json
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from PIL import Image

from tests import tiny

ARCHIVE = Path(__file__).with_suffix(".tar.xz")


def unpack(folder):
    """`project` as git has it, its pushed `remote`, and its `model` and `export` with answers."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return folder


def _make(root):
    project = root / "project"
    settings = tiny.write_models(project / "weights", vit_layers=2)
    settings = {key: str(value).removeprefix(f"{project}/") for key, value in settings.items()}
    (project / "pictures").mkdir()
    for split, count in (("train", 48), ("dev", 8), ("test", 12)):
        rows = tiny.sample_rows(split)
        rows = [row for row in rows if row["relations"]][: count // 2] + rows[: count // 2]
        rows = [row | {"image": f"{1 + n % 9:02}.jpg"} for n, row in enumerate(rows)]
        tiny.write_rows(project / f"{split}.jsonl", rows)
    for number in range(1, 10):
        with Image.open(tiny.SAMPLE / f"pictures/{number:02}.jpg") as picture:
            picture.resize((48, 48)).save(project / f"pictures/{number:02}.jpg")

    def run(*command):
        return subprocess.check_output(command, cwd=project)

    files = [f"--{split}={split}.jsonl" for split in ("train", "dev", "test")]
    settings |= {"train.epochs": 30}
    run(
        "sidelight",
        "init",
        ".",
        *files,
        "--images=pictures",
        *(f"--set={k}={v}" for k, v in settings.items()),
    )
    run("dvc", "remote", "add", "--default", "team", "../remote")
    run("dvc", "repro")
    run("dvc", "push")
    shutil.copytree(project / "artifacts/model", root / "model")
    run("sidelight", "export", "../model", "../export")
    for name in ("model", "export"):
        answers = run(
            "sidelight", "predict", f"../{name}", "--input=test.jsonl", "--images=pictures"
        )
        assert any(json.loads(line)["relations"] for line in answers.splitlines())
        (root / f"{name}.jsonl").write_bytes(answers)
    for name in (".git", ".dvc/cache", ".dvc/tmp", "artifacts", "report"):
        shutil.rmtree(project / name)


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(ARCHIVE, "w:xz") as archive:
        _make(Path(scratch))
        archive.add(scratch, ".", filter=_anonymous)
