"""Tiny networks and random batches for them.

Post 1 has no picture, post 2 only a caption, and the last has three pictures.
"""

import numpy as np
import torch
from torch.nn import functional as F

from sidelight.batching.pictures import PictureTable
from sidelight.batching.tokens import WordTokenizer
from sidelight.corpus.hashing import number_of
from sidelight.corpus.post import Post
from sidelight.corpus.words import split_words
from sidelight.features.bank import Bank
from sidelight.features.inputs import InputArrays, PictureInputs
from sidelight.features.words import Lexicon, nearest_tokens
from sidelight.inference.model import Model
from sidelight.models.labels import labels_for
from sidelight.models.network import Network
from sidelight.models.settings import ModelSettings
from sidelight.models.shapes import Widths
from sidelight.training.examples import ExampleMaker, collate_supervision, collate_targets
from tests import tiny

CPU = torch.device("cpu")
WIDTHS = Widths(
    scene=12,
    regions=10,
    grid=6,
    vit=14,
    vit_layers=12,
    captions=8,
    captions_tokens=1,
    words=32,
    embedding=9,
)
POSTS = [Post.from_dict(row) for row in tiny.sample_rows("train") if row["relations"]][:6]
KEYS = [("a",), (), ("caption",), ("b",), ("c",), ("d", "caption", "a")]


def picture_inputs(key):
    draw = np.random.default_rng(list(key.encode()))

    def normal(*shape):
        return draw.normal(size=shape).astype(np.float32)

    if key == "caption":
        return PictureInputs(
            {"captions": InputArrays(normal(1, 4, 8), lengths=[4])}, {"captions": "a dog"}
        )
    boxes = {"b": 0, "c": 1}.get(key, 2)
    scale = np.float32([[-1] * 6, [1 / 128] * 6])
    arrays = {
        "scene": InputArrays(normal(1, 12)),
        "grid": InputArrays(draw.integers(0, 256, (16, 6), np.uint8), scale),
        "regions": InputArrays(normal(boxes, 10)),
        "vit": InputArrays(normal(1 + boxes, 12, 14)),
        "captions": InputArrays(normal(1 + boxes, 5, 8), lengths=[5, 4, 3][: 1 + boxes]),
        "embedding": InputArrays(normal(1, 9)),
    }
    return PictureInputs(arrays, {"captions": f"picture {key} " * 9, "ocr": key * boxes})


TABLE = PictureTable(picture_inputs, WIDTHS, CPU)


def word_tokenizer(tokenizer=None):
    given = tokenizer or tiny.bert_tokenizer()
    return WordTokenizer(
        given.backend_tokenizer,
        first=given.cls_token_id,
        last=given.sep_token_id,
        unknown=given.unk_token_id,
    )


def random_bank(rows=40, width=12, device=CPU):
    draw = torch.Generator().manual_seed(1)
    vectors = F.normalize(torch.randn(rows, width, generator=draw), dim=1)
    pictures = torch.tensor([number_of(["abcdefgh"[row % 8]]) for row in range(rows)])
    classes = torch.tensor(
        [number_of(["ORG PER", "LOC PER", "PER"][row % 3]) for row in range(rows)]
    )
    return Bank(*(item.to(device) for item in (torch.zeros(width), vectors, pictures, classes)))


def make_model(family="bert", posts=POSTS, untrained=False, layers=2, **settings):
    settings, tokenizer, transformer = (
        ModelSettings(**settings),
        word_tokenizer(),
        tiny.transformer(family, num_hidden_layers=layers),
    )
    words = {word for post in posts[:4] for word in split_words(post.text).forms}
    tokens = torch.tensor(sorted({token for word in words for token in tokenizer.encode(word)}))
    embeddings = transformer.get_input_embeddings().weight * 20
    lexicon = Lexicon.of(tokens, nearest_tokens(tokens, embeddings, 3), embeddings)
    network = Network(
        transformer,
        settings=settings,
        labels=labels_for(settings.task, posts),
        widths=Widths(**vars(WIDTHS) | {"words": embeddings.shape[1]}),
        word_vectors=lexicon.vectors,
    )
    if network.prefix and not untrained:  # Whose values start at zero, where they would hide much.
        torch.nn.init.normal_(network.prefix.project, std=0.02)
    return Model(network.eval(), tokenizer, lexicon, {})


def training_inputs(model, posts=POSTS, keys=KEYS, device=CPU):
    maker = ExampleMaker(model, posts)
    bank = random_bank(device=device)
    examples = [item for post, key in zip(posts, keys, strict=True) for item in maker(post, key)]
    batch = model.collate(
        [example.passage for example in examples], PictureTable(picture_inputs, WIDTHS, device)
    )
    return batch, collate_targets(examples, device), collate_supervision(examples, bank, device)
