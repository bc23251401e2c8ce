"""A new model, fitted to a corpus's labels and to the features that its project has."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from transformers import AutoModel

from ..batching.model import Model
from ..batching.pictures import PictureTable, measure
from ..batching.tokens import Speller
from ..corpus.errors import SidelightError
from ..features.bank import Bank
from ..features.pretrained import load_pretrained
from ..features.visuals import STAGES, FeatureFiles
from ..features.weights import model_folder
from ..features.words import Lexicon
from ..models.network import Network
from ..models.relations import MarkerHead
from ..models.settings import ModelSettings
from ..models.shapes import Labels, Widths

# Enough pictures for a steady mean, and few enough to read in a moment.
_PICTURES_FOR_CENTRING, _AT_ONCE = 512, 32


def open_features(folder: Path, settings: ModelSettings) -> FeatureFiles:
    """Only the files that the model reads, since prediction will run the extractor of each."""
    stages = set(STAGES) if settings.outside_module else set()
    if settings.fusion == "deha":
        stages |= {"grids"} | (
            {"regions"} if settings.deha.local_contrast != "single_scale" else set()
        )
    if settings.prefix == "vdain":
        stages |= {"vit"}
        if settings.vdain.captions != "none":
            stages |= {"captions", "caption_vectors"}
        if settings.vdain.captions == "all":
            stages |= {"region_captions"}
    filled = set(FeatureFiles(folder, stages).stores)
    if "caption_vectors" not in filled:
        filled -= {"captions", "region_captions"}
    if not filled & {"captions", "region_captions"}:
        filled -= {"caption_vectors"}
    if filled & {"vit", "region_captions"}:
        filled |= {"regions"}  # Crops come from its boxes.
    return FeatureFiles(folder, filled)


def new_model(
    settings: ModelSettings,
    labels: Labels,
    features: FeatureFiles,
    keys: Sequence[str],
    *,
    neighbours: tuple[Tensor, Tensor] | None,
    bank: Bank | None,
    device: torch.device,
) -> Model:
    """`keys` are the training pictures."""
    sample = keys[:: max(1, len(keys) // _PICTURES_FOR_CENTRING)]
    # One picture from each file, in case a feature is too rare to be in the sample.
    rare = [key for own in features.stores.values() for key in [k for k in keys if k in own][:1]]
    folder = model_folder(settings.encoder, "model.encoder")
    transformer = load_pretrained(AutoModel, folder, "model.encoder")
    lexicon = None
    if neighbours and settings.fusion != "none":
        lexicon = Lexicon.of(*neighbours, transformer.get_input_embeddings().weight)
    widths = Widths(
        **measure(map(features.visuals, [*sample, *rare])),
        words=lexicon.vectors.shape[1] if lexicon else None,
    )
    _check_inputs(settings, widths)
    if labels.relations and settings.relation_head == "markers":
        size = transformer.config.vocab_size + MarkerHead.MARKERS
        transformer.resize_token_embeddings(size, mean_resizing=False)
    network = Network(
        transformer,
        settings=settings,
        labels=labels,
        widths=widths,
        word_vectors=lexicon.vectors if lexicon else None,
    ).to(device)
    table = PictureTable(features.visuals, widths, device)
    network.centring.fit(
        table.batch(sample[start : start + _AT_ONCE]) for start in range(0, len(sample), _AT_ONCE)
    )
    if bank and widths.scene:
        network.centring.get_buffer("scene").copy_(bank.centre)
    return Model(network, Speller.of_encoder(folder), lexicon, features.origins)


def _check_inputs(settings: ModelSettings, widths: Widths) -> None:
    if settings.fusion == "deha" and not widths.scene:
        raise SidelightError(
            "DEHA needs pixels, and no training post has any. Set corpus.images, or switch with "
            "`sidelight preset vdain` (captions) or `sidelight preset text`."
        )
    if settings.prefix == "vdain" and not (widths.vit or widths.captions):
        raise SidelightError(
            "VDAIN needs pixels or captions, and no training post has either. Set corpus.images "
            "or captions.file, or switch with `sidelight preset text`."
        )
