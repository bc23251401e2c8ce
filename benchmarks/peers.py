"""How others train these models. Each warms up, and then takes turns."""

import random
import tempfile
from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import timm
import torch
import torchcrf
import transformers as tf

from sidelight.corpus.post import Post
from sidelight.corpus.readers import read_posts

from .turns import Turn

WARM_UP, EPOCHS = 2, 4
BATCH = 8  # `Trainer`'s default.
_TAGS, _RELATIONS = 9, 23


def _drawn(items: Sequence[Any], count: int) -> list[Any]:
    return random.Random(0).sample(items, count)


def spread[Item](items: Sequence[Item], count: int) -> list[Item]:
    """The middle of each of `count` equal parts."""
    return [items[int((n + 0.5) * len(items) / count)] for n in range(count)]


def _with_trainer(turn: Turn, model: Any, collator: Any, rows: list[Any], steps: int) -> None:
    # A batch is padded to its longest row, so a fair sample is spread evenly over those lengths.
    shuffled = _drawn(rows, len(rows) // BATCH * BATCH)
    batches = sorted(batched(shuffled, BATCH), key=lambda b: max(len(r["input_ids"]) for r in b))
    sample = spread(batches, steps)
    rows = [row for batch in (*sample[-WARM_UP:], *sample) for row in batch]

    class Clock(tf.TrainerCallback):
        def on_step_end(self, _: Any, state: Any, *__: Any, **___: Any) -> None:
            if state.global_step >= WARM_UP:
                turn(BATCH if state.global_step > WARM_UP else 0)

    with tempfile.TemporaryDirectory() as folder:
        arguments = tf.TrainingArguments(
            folder, num_train_epochs=1, save_strategy="no", train_sampling_strategy="sequential"
        )
        trainer: Any = tf.Trainer
        run = trainer(model, arguments, collator, rows, callbacks=[Clock()])
        run.remove_callback(tf.trainer_callback.ProgressCallback)
        run.train()


def _tagged(tokenizer: Any, post: Post, **options: Any) -> dict[str, Any]:
    """Which tags they are changes no time."""
    row = tokenizer(post.text, truncation=True, **options)
    return {**row, "labels": [index % _TAGS for index in range(len(row["input_ids"]))]}


def trainer(turn: Turn, encoder: str, file: Path, steps: int) -> None:
    tokenizer: Any = tf.AutoTokenizer.from_pretrained(encoder)
    model = tf.AutoModelForTokenClassification.from_pretrained(encoder, num_labels=_TAGS)
    collator = tf.DataCollatorForTokenClassification(tokenizer)
    _with_trainer(
        turn, model, collator, [_tagged(tokenizer, post) for post in read_posts(file)], steps
    )


def marker_trainer(turn: Turn, encoder: str, file: Path, steps: int) -> None:
    """One pass per pair, with markers."""
    tokenizer: Any = tf.AutoTokenizer.from_pretrained(encoder)
    markers = ["<h>", "</h>", "<t>", "</t>"]
    tokenizer.add_tokens([tf.AddedToken(marker, lstrip=True) for marker in markers])
    rows = []
    pairs = [(post, relation) for post in read_posts(file) for relation in post.relations]
    for post, relation in pairs:
        text, edges = (
            post.text,
            (*post.entities[relation.head].span, *post.entities[relation.tail].span),
        )
        for edge, marker in sorted(zip(edges, markers, strict=True), reverse=True):
            text = text[:edge] + marker + text[edge:]
        rows.append({**tokenizer(text), "labels": len(rows) % _RELATIONS})
    model = tf.AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=_RELATIONS)
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    _with_trainer(turn, model, tf.DataCollatorWithPadding(tokenizer), rows, steps)


def fields_recipe(turn: Turn, encoder: str, file: Path, steps: int) -> None:
    """Padded to 128, batch 8, a frozen ResNet-50 on four crops. It is spared decoding them."""
    tokenizer: Any = tf.AutoTokenizer.from_pretrained(encoder)
    model = tf.AutoModelForTokenClassification.from_pretrained(encoder, num_labels=_TAGS).train()
    resnet = timm.create_model("resnet50.a1_in1k", pretrained=True, num_classes=0).eval()
    fuse, crf = torch.nn.Linear(4 * 2048, _TAGS), torchcrf.CRF(_TAGS, batch_first=True)
    optimiser = torch.optim.AdamW(torch.nn.ModuleList([model, fuse, crf]).parameters(), 3e-5)
    posts, crops = _drawn(read_posts(file), 8 * (steps + 1)), torch.randn(8 * 4, 3, 224, 224)

    for start in range(0, len(posts), 8):
        rows = [
            _tagged(tokenizer, p, padding="max_length", max_length=128) for p in posts[start:][:8]
        ]
        batch: Any = tf.default_data_collator(rows)
        tags = batch.pop("labels")
        with torch.no_grad():
            seen = resnet(crops).view(8, 1, -1)
        emissions = model(**batch).logits + fuse(seen)
        (-crf(emissions, tags, batch["attention_mask"].bool(), "mean")).backward()
        optimiser.step()
        optimiser.zero_grad()
        turn(8 if start else 0)
