"""Training under the real torchrun."""

import json
import os
import shutil
import socket
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

from tests.projects import run_stages, set_params


@pytest.mark.slow
def test_two_workers_train_what_one_does(trained, tiny, tmp_path):
    encoder = shutil.copytree(tiny["model.encoder"], tmp_path / "encoder")
    config = json.loads((encoder / "config.json").read_bytes())
    still = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    (encoder / "config.json").write_text(json.dumps(config | still))
    one = shutil.copytree(trained("both"), tmp_path / "one")
    # Odd batches, so that one worker's share is filled up.
    changes = {"train__epochs": 1, "train__batch_size": 29, "train__device": "cpu"}
    changes |= {"model__feature_dropout": 0.0}
    set_params(
        one,
        model__encoder=str(encoder),
        model__dropout=0.0,
        train__adversarial=0.1,
        train__sparse_backward=0,
        **changes,
    )
    two = shutil.copytree(one, tmp_path / "two")
    run_stages(one, "train")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback_only = ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={port}"]
    stage = ["--no-python", sys.executable, "-c", "from sidelight.app.cli import main; main()"]
    loopback = {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}
    subprocess.run(
        [*torchrun, *loopback_only, *stage, "stage", "train"],
        cwd=two,
        env=os.environ | loopback,
        check=True,
    )
    (alone,), (shared,) = (
        json.loads((item / "artifacts/curves/history.json").read_bytes())["epochs"]
        for item in (one, two)
    )
    assert alone["mined/positives"] > 0
    assert shared == pytest.approx(alone, rel=1e-3)
    weights = [load_file(item / "artifacts/model/model.safetensors") for item in (one, two)]
    torch.testing.assert_close(*weights, atol=1e-3, rtol=0)
