"""The default models' real shapes with random weights, for a machine that has no network."""

import json
from pathlib import Path
from typing import Any

import timm
import transformers
from safetensors.torch import save_file

from tests.tiny import roberta_tokenizer

tf: Any = transformers
_CHAT = "{{ 'x' * 8 }}<image>{{ 'x' * 8 }}"


def _captioner() -> tuple[Any, Any]:
    images = tf.Idefics3ImageProcessor(
        max_image_size={"longest_edge": 512}, size={"longest_edge": 2048}
    )
    processor = tf.Idefics3Processor(
        images, roberta_tokenizer(), image_seq_len=64, chat_template=_CHAT
    )
    vision = {"hidden_size": 768, "num_attention_heads": 12, "image_size": 512, "patch_size": 16}
    text = {
        "model_type": "llama",
        "hidden_size": 576,
        "intermediate_size": 1536,
        "vocab_size": 49280,
    }
    text |= {"num_hidden_layers": 30, "num_attention_heads": 9, "num_key_value_heads": 3}
    config = tf.Idefics3Config(
        vision_config=vision,
        text_config=text,
        scale_factor=4,
        pad_token_id=1,
        image_token_id=processor.tokenizer.convert_tokens_to_ids("<image>"),
    )
    return tf.Idefics3ForConditionalGeneration(config), processor


def write_random_models(root: Path) -> dict[str, Path]:
    """Folders by stage, and the text encoder's as `encoder`."""
    base = {"hidden_size": 768, "num_attention_heads": 12, "intermediate_size": 3072}
    resnet = tf.ResNetConfig(out_features=["stage4"])
    siglip = tf.SiglipConfig(text_config={"num_hidden_layers": 1})  # Whose text is never read.
    parts = {
        "encoder": (tf.BertModel(tf.BertConfig()), roberta_tokenizer()),
        "captions": _captioner(),
        "regions": (
            tf.DetrForObjectDetection(tf.DetrConfig(backbone_config=resnet)),
            tf.DetrImageProcessor(),
        ),
        "vit": (tf.SiglipModel(siglip), tf.SiglipImageProcessor()),
        "caption_vectors": (tf.AlbertModel(tf.AlbertConfig(**base)), roberta_tokenizer()),
    }
    # Without trained norms, a ResNet's activations outgrow half precision.
    for name, weight in parts["regions"][0].model.backbone.named_parameters():
        weight.data *= 0.5 if "convolution" in name else 1
    for name, model_parts in parts.items():
        for part in model_parts:
            part.save_pretrained(root / name)
    (root / "grids").mkdir()
    model = timm.create_model("resnet50")
    save_file(model.state_dict(), root / "grids/model.safetensors")
    config = {"architecture": "resnet50", "pretrained_cfg": model.pretrained_cfg}
    (root / "grids/config.json").write_text(json.dumps(config))
    return {name: root / name for name in [*parts, "grids"]} | {"embeddings": root / "vit"}
