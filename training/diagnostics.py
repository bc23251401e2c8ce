"""How much of the picture gets into the network. Each figure is a share, between 0 and 1."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

import torch
from torch import Tensor

from ..batching.pictures import PictureTable
from ..corpus.picture_manifest import PictureKeys
from ..corpus.post import Post
from ..corpus.words import split_words
from ..inference.model import Model
from ..models.deha.deha import Deha
from ..models.deha.merge import GatedMerge
from ..models.deha.pyramid import LEVELS

# Enough for a steady mean, and few enough to cost little beside an epoch.
_POSTS, _AT_ONCE = 32, 4


@torch.inference_mode()
def picture_diagnostics(
    model: Model, table: PictureTable, posts: Sequence[Post], keys: Sequence[PictureKeys]
) -> dict[str, float]:
    """Over the words of some of the posts that have a picture."""
    network, fusion = model.network.eval(), model.network.fusion
    if not (network.prefix or isinstance(fusion, Deha)):
        return {}
    pairs = [(post, some) for post, some in zip(posts, keys, strict=True) if some]
    passages = [
        model.passage(split_words(post.text), some)
        for post, some in pairs[:: 1 + len(pairs) // _POSTS]
    ]
    passages = [passage for passage in passages if passage.token_ids]
    values, gates = defaultdict[str, list[Tensor]](list), []
    with ExitStack() as hooks:
        if network.prefix:
            shares = values["prefix_attention"]
            hooks.enter_context(
                network.prefix.register_forward_hook(lambda *call: replace(call[2], shares=shares))
            )
        if isinstance(fusion, Deha) and isinstance(fusion.merge, GatedMerge):
            hooks.enter_context(
                fusion.merge.gate.register_forward_hook(lambda *call: gates.append(call[2]))
            )
        for start in range(0, len(passages), _AT_ONCE):
            fused = network(model.collate(passages[start : start + _AT_ONCE], table))
            if isinstance(fusion, Deha):
                levels = fused.matches[..., 0]
                for number, level in enumerate(LEVELS):
                    values[f"deha_{level}_share"].append(levels[levels >= 0] == number)
                if gates:
                    values["deha_gate"].append(torch.cat(gates, dim=1)[levels >= 0].sigmoid())
                    gates.clear()
    joined = {name: torch.cat(parts).float() for name, parts in values.items() if parts}
    return {
        f"picture/{name}": shares.mean().item() for name, shares in joined.items() if len(shares)
    }
