"""The contract of every family of encoder: train, predict, drop the objects, load, predict."""

import random

import pytest
import transformers as tf
from safetensors.torch import load_file

from sidelight import load
from sidelight.batching.tokens import WordTokenizer
from sidelight.corpus.encoders import PACKED_FAMILIES
from sidelight.corpus.post import load_posts
from tests import tiny as models
from tests.projects import assert_same, make_project, run_stages, sidelight
from tests.tiny import SAMPLE, sample_rows


def write_bertweet_tokenizer(folder):
    """Some merges give a token that the vocabulary lacks, as in the real one."""
    folder.mkdir()
    letters = "abcdefghijklmnopqrstuvwxyz"
    merges = ["t h", "th e</w>", "i n", "in g</w>", "a n", "e r</w>", "o n</w>", "q u", "a t"]
    tokens = [*letters, *(f"{c}@@" for c in letters), "the", "in@@", "ing", "er", "on", "at@@"]
    (folder / "vocab.txt").write_text("".join(f"{token} 1\n" for token in tokens))
    (folder / "bpe.codes").write_text("".join(f"{merge} 1\n" for merge in merges))
    return tf.BertweetTokenizer(str(folder / "vocab.txt"), str(folder / "bpe.codes"))


def write_encoder(folder, family):
    if family == "bertweet":
        write_bertweet_tokenizer(folder)
        model = models.transformer("roberta", tokenizer_class="BertweetTokenizer")
    else:
        models.bert_tokenizer().save_pretrained(folder)
        model = models.transformer(family)
    model.save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize("family", [*list(models.FAMILIES)[3:], "bertweet"])
def test_it_learns_and_answers_as_it_did_in_the_pipeline(family, tiny, tmp_path):
    frozen = {"train__frozen_layers": int(family != "albert"), "train__adversarial": 0.1}
    project = make_project(
        tmp_path / "p",
        tiny,
        "both" if family in (*PACKED_FAMILIES, "bertweet") else "deha",
        model__encoder=write_encoder(tmp_path / "encoder", family),
        train__epochs=1,
        **frozen,
    )
    model, rows = load(run_stages(project) / "artifacts/model"), sample_rows("test")[:10]
    found = list(model.extract_all([*rows, ""], images=SAMPLE / "pictures"))
    assert_same(found[:-1], load_posts(project / "artifacts/predictions/test.jsonl")[:10])
    assert model.extract("").entities == found[-1].entities == ()
    before, after = (
        load_file(folder / "model.safetensors")
        for folder in (tmp_path / "encoder", project / "artifacts/model")
    )
    changed = [
        name
        for name in before
        if not before[name].equal(after.get(f"encoder.transformer.{name}", before[name]))
    ]
    assert changed
    assert family == "albert" or not any(".0." in name or "embed" in name for name in changed)


def test_init_says_why_a_prefix_needs_another_family(tmp_path):
    encoder = f"--set=model.encoder={write_encoder(tmp_path / 'encoder', 'deberta-v2')}"
    assert (
        "a deberta-v2 model runs only its own" in sidelight("init", tmp_path / "p", encoder).error
    )
    assert sidelight("init", tmp_path / "p", encoder, "--preset", "fast").error is None


def test_bertweets_tokens_are_those_of_transformers(tmp_path):
    write_encoder(tmp_path / "encoder", "bertweet")
    stock = tf.AutoTokenizer.from_pretrained(tmp_path / "encoder")
    ours, draw = WordTokenizer.of_encoder(tmp_path / "encoder"), random.Random(0)
    again = WordTokenizer(ours.backend.from_str(ours.backend.to_str()), **ours.special)
    parts = ["the", "ing", "an", "er", "on", "qu", "at", "t", "h", "É", "z", "😀"]
    for word in ("".join(draw.choices(parts, k=draw.randint(1, 4))) for _ in range(300)):
        assert list(again.encode(word)) == stock.encode(word, add_special_tokens=False)
