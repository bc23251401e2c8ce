"""Training only the embedding rows that the corpus uses.

The others would get no gradient, and yet they are a third of RoBERTa-base's weights and two thirds
of XLM-R's. They stay as pretrained, without the weight decay that a plain run gives them.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class UsedRows(nn.Module):
    def __init__(self, embedding: nn.Embedding, ids: Iterable[int]) -> None:
        super().__init__()
        table, self.padding_idx = embedding.weight.detach(), embedding.padding_idx
        used = torch.tensor(sorted(set(ids)), device=table.device)
        self.table, self.used = table, used
        self.indices = used.new_full([len(table)], -1)
        self.indices[used] = torch.arange(len(used), device=table.device)
        self.rows = nn.Parameter(table[used])

    def forward(self, ids: Tensor) -> Tensor:
        indices = self.indices[ids]
        learnt = F.embedding(indices.clamp(min=0), self.rows)
        return torch.where(indices[..., None] >= 0, learnt, F.embedding(ids, self.table))

    def whole(self) -> nn.Embedding:
        self.table[self.used] = self.rows.detach()
        return nn.Embedding.from_pretrained(self.table, freeze=False, padding_idx=self.padding_idx)
