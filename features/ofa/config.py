"""What a checkpoint's `config.json` says about the network."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt, model_validator

from .resnet import STRIDE


class OfaConfig(BaseModel):
    """The names and defaults are the makers'. Settings that only steer training are ignored."""

    model_config = ConfigDict(frozen=True, extra="ignore")

    vocab_size: PositiveInt = 59457
    d_model: PositiveInt = 512
    encoder_layers: PositiveInt = 4
    encoder_attention_heads: PositiveInt = 8
    encoder_ffn_dim: PositiveInt = 2048
    decoder_layers: PositiveInt = 4
    decoder_attention_heads: PositiveInt = 8
    decoder_ffn_dim: PositiveInt = 2048
    resnet_type: Literal["resnet18", "resnet34", "resnet50", "resnet101", "resnet152"] = "resnet101"
    max_position_embeddings: PositiveInt = 1024
    token_bucket_size: PositiveInt = 256
    image_bucket_size: PositiveInt = 42
    attn_scale_factor: PositiveFloat = 2.0
    bos_token_id: int = 0
    pad_token_id: int = 1
    eos_token_id: int = 2

    # The makers keep the picture's side out of config.json. They tune every captioner at 480.
    patch_image_size: PositiveInt = 480

    # Only the published architecture is built. Several other values would load without a
    # complaint and give wrong captions, so they are refused here.
    activation_function: Literal["gelu"] = "gelu"
    add_type_embedding: Literal[True] = True
    decoder_normalize_before: Literal[True] = True
    encoder_normalize_before: Literal[True] = True
    entangle_position_embedding: Literal[False] = False
    layernorm_embedding: Literal[True] = True
    normformer: Literal[True] = True
    patch_layernorm_embedding: Literal[True] = True
    scale_embedding: Literal[False] = False
    share_decoder_input_output_embed: Literal[True] = True

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        for heads in (self.encoder_attention_heads, self.decoder_attention_heads):
            if self.d_model % heads:
                raise ValueError(f"d_model {self.d_model} does not divide into {heads} heads")
        largest = self.image_bucket_size * STRIDE
        if self.patch_image_size > largest:
            raise ValueError(
                f"patch_image_size {self.patch_image_size} is over {largest}, the most that "
                f"image_bucket_size {self.image_bucket_size} has positions for"
            )
        return self
