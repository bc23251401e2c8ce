"""Whole runs of `text` and of transformers' Trainer, each at its defaults: minutes and F1.

A finished run is kept in the work folder. Delete it there to run it again.
"""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import transformers as tf

from sidelight.app.project.init import init_project
from sidelight.corpus.post import Post
from sidelight.corpus.readers import read_posts
from sidelight.corpus.tags import tags_to_spans
from sidelight.evaluation.scores import score
from sidelight.stages import layout

from . import peers
from .harness import ENCODER, Folders, Row, alone, repro_cost
from .turns import in_turns, rate

_EPOCHS, _STEPS, _UNLABELLED = 4, 24, -100


def trained(folders: Folders, corpus: str) -> tuple[Path, float]:
    """The project, and the seconds that its `dvc repro` took."""
    project, timed = folders.work / corpus, folders.work / f"{corpus}.seconds"
    if not (timed.exists() and project.exists()):
        shutil.rmtree(project, ignore_errors=True)
        init_project(project, preset="text", files=folders.corpus(corpus), overrides={})
        timed.write_text(str(repro_cost(folders, project).seconds))
    return project, float(timed.read_text())


def _words_and_tags(post: Post) -> tuple[list[str], list[str]]:
    """The corpus's own tokens."""
    words = list(re.finditer("[^ ]+", post.text))
    tags = ["O"] * len(words)
    for entity in post.entities:
        inside = [n for n, word in enumerate(words) if entity.start <= word.start() < entity.end]
        for n in inside:
            tags[n] = f"{'B' if n == inside[0] else 'I'}-{entity.label}"
    return [word[0] for word in words], tags


def _trainers_f1(files: dict[str, Path]) -> list[float]:
    """On dev and test, as transformers' example tags: each word's first token.

    This run is not timed. It is in bfloat16, to be done sooner.
    """
    tokenizer: Any = tf.AutoTokenizer.from_pretrained(ENCODER, add_prefix_space=True)
    splits = [list(map(_words_and_tags, read_posts(file))) for file in files.values()]
    names = sorted({tag for split in splits for _, tags in split for tag in tags})

    def row(words: list[str], tags: list[str]) -> dict[str, Any]:
        tokens = tokenizer(words, is_split_into_words=True)
        labels = [_UNLABELLED] * len(tokens.input_ids)
        for word, tag in enumerate(tags):
            if span := tokens.word_to_tokens(word):
                labels[span.start] = names.index(tag)
        return {**tokens, "labels": labels}

    def spans(labels: Any) -> set[Any]:
        return {(s.label, s.start, s.end) for s in tags_to_spans([names[n] for n in labels])}

    train, *held_out = ([row(*post) for post in split] for split in splits)
    tf.set_seed(0)
    model = tf.AutoModelForTokenClassification.from_pretrained(ENCODER, num_labels=len(names))
    with tempfile.TemporaryDirectory() as folder:
        arguments = tf.TrainingArguments(
            folder, num_train_epochs=_EPOCHS, save_strategy="no", bf16=True, use_cpu=True
        )
        trainer: Any = tf.Trainer
        run = trainer(model, arguments, tf.DataCollatorForTokenClassification(tokenizer), train)
        run.remove_callback(tf.trainer_callback.ProgressCallback)
        run.train()
        scores = []
        for logits, gold, _ in map(run.predict, held_out):
            sides = (
                [spans(tags[truth != _UNLABELLED]) for tags, truth in zip(side, gold, strict=True)]
                for side in (gold, logits.argmax(axis=-1))
            )
            scores.append(score(*sides)["f1"])
    return scores


def rows_of(folders: Folders, corpus: str) -> Iterator[Row]:
    files, kept = folders.corpus(corpus), folders.work / f"{corpus}.trainer.json"
    project, seconds = trained(folders, corpus)
    (steps,) = in_turns({"": (peers.trainer, ENCODER, files["corpus.train"], _STEPS)}).values()
    theirs = _EPOCHS * len(read_posts(files["corpus.train"])) / rate(steps)
    work = f"`text`, {corpus}, from `dvc repro` to metrics"
    yield Row(work, seconds / 60, "min", "`Trainer`'s steps alone, from a sample", theirs / 60)
    if not kept.exists():
        kept.write_text(json.dumps(alone(_trainers_f1, files)))
    metrics = json.loads((project / layout.METRICS).read_bytes())
    for split, f1 in zip(("dev", "test"), json.loads(kept.read_text()), strict=True):
        ours = 100 * metrics[split]["entities"]["f1"]
        yield Row(f"its {split} split", ours, "F1", f"`Trainer`: {100 * f1:.2f}")


def rows(folders: Folders) -> Iterator[Row]:
    for corpus in ("twitter2017", "twitter2015"):
        yield from rows_of(folders, corpus)
