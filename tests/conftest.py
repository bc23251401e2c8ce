import os
from functools import cache

import pytest

from tests import tiny as tiny_models
from tests.projects import make_project, run_stages

KINDS = {
    "text": {"preset": "text"},
    "vdain": {
        "preset": "vdain",
        "region_captions__backend": "transformers",
        "model__vdain__attention": "decoupled",
    },
    "deha": {"preset": "deha", "train__tune_bias": False},
    "both": {"preset": "both"},
    "fast": {"preset": "fast"},
    "best": {"preset": "best", "train__adversarial": 0.1},
    "markers": {"preset": "both", "model__relation_head": "markers"},
    "relations": {"preset": "text", "model__task": "relations", "train__epochs": 8},
}


def pytest_addoption(parser):
    parser.addoption("--killed-runs", type=int, default=1, help="Each is killed twice.")


def pytest_generate_tests(metafunc):
    if "killed_run" in metafunc.fixturenames:
        metafunc.parametrize("killed_run", range(metafunc.config.getoption("killed_runs")))


def pytest_configure():
    # The environment of the papers' parts has no hypothesis, and runs no property test.
    try:
        from hypothesis import settings
    except ImportError:
        return
    settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
    settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["SIDELIGHT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return tiny_models.write_models(tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="session")
def trained(tiny, tmp_path_factory):
    """A finished project on the sample, for each kind of model. Tests must not change it."""

    @cache
    def project(kind):
        return run_stages(make_project(tmp_path_factory.mktemp(kind), tiny, **KINDS[kind]))

    return project


@pytest.fixture
def shared_data():
    if not tiny_models.SHARED_DATA.is_dir():
        pytest.skip("the real corpora are not beside the checkout")
    return tiny_models.SHARED_DATA
