"""Flair's fine-tuning, which needs transformers 4. It waits for a line after each step."""

import random
import sys
import tempfile
from pathlib import Path
from typing import Any

from flair.data import Corpus, Sentence
from flair.embeddings import TransformerWordEmbeddings
from flair.models import SequenceTagger
from flair.trainers import ModelTrainer
from flair.trainers.plugins import TrainerPlugin


class Clock(TrainerPlugin):
    @TrainerPlugin.hook
    def after_training_batch(self, **_: Any) -> None:
        print("stepped", flush=True)
        input()


def main(encoder: str, file: str, steps: str) -> None:
    blocks = Path(file).read_text("utf-8").strip().split("\n\n")
    sentences = []
    for block in random.Random(0).sample(blocks, 4 * (int(steps) + 2)):
        sentences.append(Sentence([line.split("\t")[0] for line in block.splitlines()[1:]]))
        sentences[-1][0:1].add_label("ner", "PER")  # Which tags they are changes no time.
    corpus = Corpus(sentences, sample_missing_splits=False)
    tagger = SequenceTagger(
        TransformerWordEmbeddings(encoder, fine_tune=True),
        corpus.make_label_dictionary("ner"),
        "ner",
        use_crf=False,
        use_rnn=False,
        reproject_embeddings=False,
    )
    with tempfile.TemporaryDirectory() as folder:
        ModelTrainer(tagger, corpus).fine_tune(
            folder, mini_batch_size=4, max_epochs=1, save_final_model=False, plugins=[Clock()]
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
