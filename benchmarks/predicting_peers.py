"""How others predict with a model's weights. Each warms up, and then takes turns."""

import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers as tf

from sidelight.inference.model import Model

from .harness import ENCODER, seconds_each
from .turns import Turn

_CPU, _BATCH = torch.device("cpu"), 16


def through_pipeline(turn: Turn, folder: Path, workloads: list[list[str]]) -> None:
    network = Model.load(folder, _CPU).network
    assert network.entities
    names = dict(enumerate(network.labels.tags))
    model = tf.AutoModelForTokenClassification.from_pretrained(ENCODER, id2label=names)
    model.roberta.load_state_dict(network.encoder.transformer.state_dict())
    model.classifier.load_state_dict(network.entities.emit.state_dict())
    build: Any = tf.pipeline
    pipeline = build(
        "ner", model, tokenizer=ENCODER, aggregation_strategy="simple", stride=128, device="cpu"
    )
    pipeline(workloads[0][:8])

    def best_size(texts: list[str]) -> int:
        trial = texts[: max(2, min(64, len(texts) // 4))]
        sizes = [size for size in (1, 2, 4, 8, 16, 32) if size <= len(trial)]
        seconds = seconds_each(lambda size: pipeline(trial, batch_size=size), sizes)
        return sizes[seconds.index(min(seconds))]

    sizes = [best_size(texts) if len(texts) > 1 else 1 for texts in workloads]
    turn(0)
    for texts, size in zip(workloads, sizes, strict=True):
        turn(len(pipeline(texts, batch_size=size)))


def through_onnx_runtime(turn: Turn, folder: Path, workloads: list[list[str]]) -> None:
    """The encoder alone, on batches of like length. It is spared the head and the entities."""
    from sidelight.corpus.onnx_runtime import onnxruntime

    # isort: split
    from onnxruntime.quantization import quantize_dynamic

    config = tf.AutoConfig.from_pretrained(ENCODER)
    encoder = tf.AutoModel.from_config(config, add_pooling_layer=False).eval()
    trained = Model.load(folder, _CPU).network.encoder.transformer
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
