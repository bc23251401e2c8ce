"""Whole runs of transformers' Trainer at its defaults: its minutes, and the F1 that it reaches.

`python -m benchmarks.trainer TRAIN DEV TEST`
"""

import argparse
import re
import tempfile
from pathlib import Path
from typing import Any

import transformers as tf

from sidelight.corpus.post import Post
from sidelight.corpus.readers import read_posts
from sidelight.corpus.tags import tags_to_spans
from sidelight.evaluation.scores import score

from .harness import ENCODER
from .peers import EPOCHS

_UNLABELLED = -100


def _words_and_tags(post: Post) -> tuple[list[str], list[str]]:
    """The corpus's own tokens."""
    words = list(re.finditer("[^ ]+", post.text))
    tags = ["O"] * len(words)
    for entity in post.entities:
        inside = [n for n, word in enumerate(words) if entity.start <= word.start() < entity.end]
        for n in inside:
            tags[n] = f"{'B' if n == inside[0] else 'I'}-{entity.label}"
    return [word[0] for word in words], tags


def main(files: list[Path]) -> None:
    """It tags each word's first token, as transformers' example does."""
    tokenizer: Any = tf.AutoTokenizer.from_pretrained(ENCODER, add_prefix_space=True)
    splits = [list(map(_words_and_tags, read_posts(file))) for file in files]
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
        arguments = tf.TrainingArguments(folder, num_train_epochs=EPOCHS, save_strategy="no")
        trainer: Any = tf.Trainer
        run = trainer(model, arguments, tf.DataCollatorForTokenClassification(tokenizer), train)
        run.remove_callback(tf.trainer_callback.ProgressCallback)
        print(f"training: {run.train().metrics['train_runtime'] / 60:.1f} min")
        for file, (logits, gold, _) in zip(files[1:], map(run.predict, held_out), strict=True):
            sides = (
                [spans(tags[truth != _UNLABELLED]) for tags, truth in zip(side, gold, strict=True)]
                for side in (gold, logits.argmax(axis=-1))
            )
            print(f"{file.name}: F1 {100 * score(*sides)['f1']:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.trainer", description=__doc__)
    parser.add_argument("splits", type=Path, nargs=3, help="train, dev and test")
    main(parser.parse_args().splits)
