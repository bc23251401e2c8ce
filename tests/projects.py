"""Projects on tiny models, run in this process."""

import contextlib
import io
import sys
from dataclasses import dataclass, replace
from unittest import mock

import pytest

from sidelight.app.cli import main
from sidelight.app.project.init import init_project
from sidelight.app.project.presets import edited_params
from sidelight.stages.pipeline import STAGES
from sidelight.stages.run import run_stage


def run_stages(folder, *stages):
    with contextlib.chdir(folder):
        for stage in stages or STAGES:
            run_stage(stage)
    return folder


def make_project(folder, tiny, preset="both", files=None, **overrides):
    """In keyword arguments, two underscores stand for a key's dot."""
    chosen = {key.replace("__", "."): value for key, value in overrides.items()}
    init_project(folder, preset=preset, files=files, overrides=tiny | chosen)
    return folder


def set_params(folder, **changes):
    dotted = {key.replace("__", "."): value for key, value in changes.items()}
    (folder / "params.yaml").write_text(edited_params(folder / "params.yaml", dotted), "utf-8")


@dataclass
class Ran:
    out: str
    error: str | None


def sidelight(*arguments, stdin=b""):
    """The command line. `error` is None if it exits with 0."""
    out = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", newline="")
    streams = {"stdout": out, "stdin": io.TextIOWrapper(io.BytesIO(stdin))}
    with (
        mock.patch.multiple(sys, argv=["sidelight", *map(str, arguments)], **streams),
        mock.patch("sidelight.app.cli.log_to_standard_error"),
    ):
        try:
            main()
        except SystemExit as exit:
            error = str(exit.code) if exit.code else None
    out.flush()
    return Ran(out.buffer.getvalue().decode(), error)


def assert_same(posts, expected, tolerance=2e-3):
    for post, wanted in zip(posts, expected, strict=True):
        for found, given in ((post.entities, wanted.entities), (post.relations, wanted.relations)):
            assert [replace(item, score=None) for item in found] == [
                replace(item, score=None) for item in given
            ]
            assert [item.score or 0 for item in found] == pytest.approx(
                [item.score or 0 for item in given], abs=tolerance
            )
