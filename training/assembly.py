"""A new model, fitted to a corpus's labels and to the features that its project has."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModel

from ..batching.pictures import PictureTable, measure
from ..batching.tokens import WordTokenizer
from ..corpus.errors import SidelightError
from ..features.bank import Bank
from ..features.pretrained import load_pretrained
from ..features.record import Record
from ..features.stores import FeatureStores
from ..features.weights import model_folder
from ..features.words import Lexicon
from ..inference.model import Model
from ..models.heads.relations import RELATION_HEADS
from ..models.network import Network
from ..models.settings import ModelSettings
from ..models.shapes import Labels, Widths
from .warm_start import copy_weights, joined_labels

# Enough pictures for a steady mean, and few enough to read in a moment.
_PICTURES_FOR_CENTRING, _AT_ONCE = 512, 32


def new_model(
    settings: ModelSettings,
    labels: Labels,
    features: FeatureStores,
    keys: Sequence[str],
    *,
    earlier: Model | None = None,
    neighbours: Record,
    bank: Bank | None,
    device: torch.device,
) -> Model:
    """`keys` are the training pictures, and `neighbours` is what the stage `words` wrote.

    It takes over the encoder of an `earlier` model, in place of the one that `settings` names.
    """
    sample = keys[:: max(1, len(keys) // _PICTURES_FOR_CENTRING)]
    # One picture from each store, in case a feature is too rare to be in the sample.
    rare = [
        key for store in features.stores.values() for key in [k for k in keys if k in store][:1]
    ]
    transformer, tokenizer = load_encoder(settings.encoder, earlier)
    if earlier:
        labels = joined_labels(labels, earlier.network.labels)
        settings = settings.model_copy(update={"encoder": earlier.network.settings.encoder})
    lexicon = None
    if neighbours:
        tokens, nearest = (torch.from_numpy(neighbours[name]) for name in ("tokens", "neighbours"))
        lexicon = Lexicon.of(tokens, nearest, transformer.get_input_embeddings().weight)
    widths = Widths(
        **measure(map(features.inputs, [*sample, *rare])),
        words=lexicon.vectors.shape[1] if lexicon else None,
    )
    _check_inputs(settings, widths)
    if empty := [name for name in settings.context if name not in features.stores]:
        raise SidelightError(
            f"model.context has {empty[0]}, which no post has. Set corpus.images or captions.file."
        )
    added = labels.relations and RELATION_HEADS[settings.relation_head].added_tokens
    if added and not (earlier and any(h.added_tokens for h in earlier.network.heads.values())):
        transformer.resize_token_embeddings(
            transformer.config.vocab_size + added, mean_resizing=False
        )
    network = Network(
        transformer,
        settings=settings,
        labels=labels,
        widths=widths,
        word_vectors=lexicon.vectors if lexicon else None,
    ).to(device)
    table = PictureTable(features.inputs, widths, device)
    network.centring.fit(
        table.batch([(key,) for key in sample[start : start + _AT_ONCE]])
        for start in range(0, len(sample), _AT_ONCE)
    )
    model = Model(network, tokenizer, lexicon, features.provenance)
    if earlier:
        copy_weights(earlier, model, features)
    if bank and widths.scene:
        network.centring.get_buffer("scene").copy_(bank.centre)
    return model


def load_encoder(name: str, earlier: Model | None) -> tuple[Any, WordTokenizer]:
    if earlier:
        return earlier.network.encoder.transformer, earlier.tokenizer
    folder = model_folder(name, "model.encoder")
    return load_pretrained(AutoModel, folder, "model.encoder"), WordTokenizer.of_encoder(folder)


def _check_inputs(settings: ModelSettings, widths: Widths) -> None:
    pixels = {"deha": widths.scene, "gated": widths.embedding}
    if not pixels.get(settings.fusion, True):
        raise SidelightError(
            f"The fusion {settings.fusion} needs pixels, and no training post has any. Set "
            "corpus.images, or switch with `sidelight preset vdain` (captions) or "
            "`sidelight preset text`."
        )
    if settings.prefix == "vdain" and not (widths.vit or widths.captions):
        raise SidelightError(
            "VDAIN needs pixels or captions, and no training post has either. Set corpus.images "
            "or captions.file, or switch with `sidelight preset text`."
        )
