"""The decoder in the form that transformers' greedy and beam search drive."""

from typing import Any

from torch import Tensor
from transformers import Cache, GenerationMixin, PreTrainedConfig, PreTrainedModel
from transformers.modeling_outputs import CausalLMOutput

from .network import Decoder, Memory


class TextGenerator(PreTrainedModel, GenerationMixin):
    """Call `generate` with each picture's start token and the pictures' `memory`.

    To transformers this is a decoder-only model. It then hands `memory` on untouched, where it
    would copy an encoder's output for every beam.
    """

    def __init__(self, decoder: Decoder) -> None:
        config = PreTrainedConfig()
        config.vocab_size = decoder.embed_tokens.num_embeddings
        config.num_hidden_layers = len(decoder.layers)
        super().__init__(config)
        self.decoder = decoder

    def prepare_inputs_for_generation(
        self, input_ids: Tensor, *_: Any, **kwargs: Any
    ) -> dict[str, Any]:
        # Found by type: its name went from `past_key_values` to `cache` within transformers 5.
        cache = next(value for value in kwargs.values() if isinstance(value, Cache))
        unseen = input_ids[:, cache.get_seq_length() :]
        return {"input_ids": unseen, "memory": kwargs["memory"], "cache": cache}

    def forward(self, input_ids: Tensor, memory: Memory, cache: Cache, **_: Any) -> CausalLMOutput:
        return CausalLMOutput(logits=self.decoder(input_ids, memory, cache))
