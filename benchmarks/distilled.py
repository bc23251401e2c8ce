"""A distilled export, beside its teacher in transformers' pipeline and in ONNX Runtime's 8 bits.

`python -m benchmarks.distilled MODEL DISTILLED POSTS`, where MODEL is of the preset `text`.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers as tf

from sidelight.corpus.readers import read_posts
from sidelight.inference.model import Model

from .harness import ENCODER, Row
from .predicting import through_api, through_pipeline
from .turns import Turn, in_turns, rate

_BATCH, _TURNS = 16, 3


def _onnx_runtime(turn: Turn, folder: Path, workloads: list[list[str]]) -> None:
    """The encoder alone, on batches of like length. It is spared the head and the entities."""
    from sidelight.corpus.onnx_runtime import onnxruntime

    # isort: split
    from onnxruntime.quantization import quantize_dynamic

    config = tf.AutoConfig.from_pretrained(ENCODER)
    encoder = tf.AutoModel.from_config(config, add_pooling_layer=False).eval()
    trained = Model.load(folder, torch.device("cpu")).network.encoder.transformer
    encoder.load_state_dict(trained.state_dict())
    tokenizer: Any = tf.AutoTokenizer.from_pretrained(ENCODER)
    example = dict(tokenizer(workloads[0][:3], padding=True, return_tensors="pt"))
    shapes = {name: dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC) for name in example}
    with tempfile.TemporaryDirectory() as scratch:
        plain, quantised = Path(scratch, "plain.onnx"), Path(scratch, "int8.onnx")
        program: Any = torch.onnx.export(
            encoder, kwargs=example, dynamic_shapes=shapes, verbose=False
        )
        model = program.model_proto
        del model.graph.value_info[:]  # The quantiser infers the shapes again.
        plain.write_bytes(model.SerializeToString())
        quantize_dynamic(plain, quantised)
        session = onnxruntime.InferenceSession(quantised)
    for number, texts in enumerate([workloads[0][:64], *workloads]):
        ids = sorted(tokenizer(texts).input_ids, key=len)
        for start in range(0, len(ids), _BATCH):
            batch = tokenizer.pad({"input_ids": ids[start : start + _BATCH]}, return_tensors="np")
            session.run(None, dict(batch))
        turn(len(texts) if number else 0)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.distilled", description=__doc__)
    for name in ("model", "distilled", "posts"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    texts = [post.text for post in read_posts(options.posts)]
    workloads = [texts[start::_TURNS] for start in range(_TURNS)]
    steps = in_turns(
        {
            "ours": (through_api, options.distilled, workloads),
            "the pipeline": (through_pipeline, options.model, workloads),
            "ONNX Runtime's 8 bits": (_onnx_runtime, options.model, workloads),
        }
    )
    ours = rate(steps.pop("ours"))
    for name, timed in steps.items():
        print(Row("distilled, from text, in Python", ours, "posts/s", name, rate(timed)))


if __name__ == "__main__":
    main()
