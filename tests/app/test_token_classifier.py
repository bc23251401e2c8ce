"""A token classifier of transformers, wherever a model goes."""

import json

import pytest
import torch
import transformers as tf
from fastapi.testclient import TestClient

from sidelight import SidelightError, load
from sidelight.app.server.routes import create_app
from sidelight.corpus.tags import tags_to_spans
from sidelight.inference.model import Model
from sidelight.models.heads.crf import may_follow
from tests.networks import CPU
from tests.projects import sidelight
from tests.tiny import sample_rows, write_tagger

TEXTS = [row["text"] for row in sample_rows("dev") if row["text"].replace(" ", "").isalpha()]


def stock_tags(folder, text):
    """The most likely tag of each word's first token."""
    tokenizer = tf.AutoTokenizer.from_pretrained(folder)
    model = tf.AutoModelForTokenClassification.from_pretrained(folder)
    words = [f" {word}" for word in text.split()]
    inputs = tokenizer(words, is_split_into_words=True, return_tensors="pt")
    best = model(input_ids=inputs.input_ids).logits[0].argmax(dim=1).tolist()
    return [model.config.id2label[best[inputs.word_ids().index(n)]] for n in range(len(words))]


@pytest.mark.parametrize(
    ("family", "tags"),
    [
        ("bert", ("B-PER", "O", "I-PER", "B-LOC", "I-LOC")),
        ("roberta", ("O", "B-PER", "B-LOC")),
        ("modernbert", ("O", "I-PER", "I-LOC")),
        ("distilbert", ("O", "PER", "LOC")),
        ("deberta-v2", ("O", "PER", "LOC")),
        ("bert", ("O", "S-PER", "B-LOC", "E-LOC")),
    ],
    ids=str,
)
def test_it_tags_as_transformers_does_wherever_those_tags_are_legal(family, tags, tmp_path):
    model, compared = load(write_tagger(tmp_path, tags, family)), 0
    for text in [*TEXTS[:12], *(" ".join(text.split()[:2]) for text in TEXTS[:12])]:
        found = [t if t == "O" or "-" in t else f"I-{t}" for t in stock_tags(tmp_path, text)]
        if "B-LOC" in tags and not all(map(may_follow, ["O", *found], found)):
            continue
        words, compared = text.split(), compared + 1
        assert [(e.text, e.label) for e in model.extract(text).entities] == [
            (" ".join(words[span.start : span.end]), span.label) for span in tags_to_spans(found)
        ]
    assert compared >= 3


@pytest.mark.parametrize("family", ["distilbert", "modernbert"])
def test_predict_serve_and_export_take_it(family, tmp_path):
    tagger, text = write_tagger(tmp_path / "tagger", family=family), " ".join(TEXTS[:5])
    printed = json.loads(sidelight("predict", tagger, "--text", text).out)["entities"]
    client = TestClient(create_app(load(tagger)), base_url="http://localhost")
    assert client.post("/extract", json={"text": text}).json()["entities"] == printed
    assert sidelight("export", tagger, tmp_path / "fast").error is None
    exported = {(e.text, e.label) for e in load(tmp_path / "fast").extract(text).entities}
    plain = {(e["text"], e["label"]) for e in printed}
    assert len(exported & plain) > 0.7 * len(plain)


def test_an_export_is_refused_where_our_attention_cannot_run(tmp_path):
    tagger = write_tagger(tmp_path / "tagger", family="deberta-v2")
    assert (
        "a deberta-v2 model runs only its own" in sidelight("export", tagger, tmp_path / "x").error
    )
    assert not (tmp_path / "x").exists()


def test_what_is_no_tagger_of_entities_is_refused(tiny, tmp_path):
    with pytest.raises(SidelightError, match="is a BertModel, which tags no entities"):
        load(tiny["model.encoder"])
    with pytest.raises(SidelightError, match="has the labels LABEL_0, LABEL_1"):
        load(write_tagger(tmp_path, ("LABEL_0", "LABEL_1")))


def test_its_config_cannot_name_code_to_run(tmp_path):
    write_tagger(tmp_path)
    (tmp_path / "own.py").write_text("raise SystemExit")
    config = json.loads((tmp_path / "config.json").read_bytes())
    config["auto_map"] = {"AutoModelForTokenClassification": "own.Tagger"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    network = Model.load(tmp_path, CPU).network
    assert type(network.encoder.transformer) is tf.BertModel
    assert isinstance(network.entities.emit, torch.nn.Linear)
