import shutil

import pytest

from sidelight.training.step import Stepper
from tests.projects import run_stages, set_params

STEPS = 4 * 15


@pytest.fixture
def stop_at(trained, tmp_path, monkeypatch):
    """Train a copy of a finished project until a step. Gives the project and its list of steps."""
    project, taken, original = (
        shutil.copytree(trained("both"), tmp_path / "p"),
        [],
        Stepper.__call__,
    )
    monkeypatch.setenv("SIDELIGHT_CHECKPOINT_SECONDS", "0")

    def stop(last):
        def step(self, examples):
            taken.append(None)
            if len(taken) == last:
                raise KeyboardInterrupt
            return original(self, examples)

        monkeypatch.setattr(Stepper, "__call__", step)
        with pytest.raises(KeyboardInterrupt):
            run_stages(project, "train")
        return project, taken

    return stop


@pytest.mark.parametrize(("stop", "saved"), [(24, 20), (33, 30)], ids=["in an epoch", "at its end"])
def test_a_stopped_run_ends_with_the_unbroken_runs_weights(trained, stop_at, stop, saved):
    project, taken = stop_at(stop)
    run_stages(project, "train")
    assert len(taken) == stop + STEPS - saved
    for name in ("artifacts/model/model.safetensors", "artifacts/curves/history.json"):
        assert (project / name).read_bytes() == (trained("both") / name).read_bytes()
    assert not (project / "artifacts/checkpoint.safetensors").exists()


@pytest.mark.parametrize("change", ["settings", "data", "damage"])
def test_another_runs_checkpoint_is_never_picked_up(stop_at, change):
    project, taken = stop_at(12)
    if change == "settings":
        set_params(project, train__learning_rate=1e-3)
    elif change == "data":
        posts = project / "artifacts/posts/train.jsonl"
        posts.write_text(posts.read_text("utf-8").replace('"ORG"', '"LOC"', 1), "utf-8")
    else:
        checkpoint = project / "artifacts/checkpoint.safetensors"
        checkpoint.write_bytes(checkpoint.read_bytes()[:-9])
    run_stages(project, "train")
    assert len(taken) == 12 + STEPS
