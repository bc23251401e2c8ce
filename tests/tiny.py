"""Tiny random models of the real architectures, saved as the hub would serve them."""

import json
import string
from pathlib import Path

import timm
import torch
import transformers as tf
from safetensors.torch import save_file
from tokenizers import pre_tokenizers

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "sample"
CASES = ROOT / "tests/corpus/cases"
SHARED_DATA = ROOT.parent / "shared" / "data"
SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 48,
}
_TOKENS = {f"{name}_token_id": 0 for name in ("pad", "bos", "eos", "cls", "sep")}
_RELATIVE = {"relative_attention": True, "pos_att_type": ["c2p", "p2c"]}
# What each family needs besides, or has that the others lack.
FAMILIES = {
    "bert": {},
    "roberta": {},
    "xlm-roberta": {},
    "electra": {"embedding_size": 16},
    "distilbert": {"hidden_dim": 48},
    "modernbert": _TOKENS | {"local_attention": 4},
    "deberta-v2": _RELATIVE | {"position_buckets": 8, "conv_kernel_size": 3, "conv_act": "gelu"},
    "deberta": _RELATIVE,
    "albert": {"embedding_size": 16},
    "mpnet": {},
}

COLOURS = """
import numpy as np

from sidelight.features.declaration import Feature, Input


class Colours(Feature):
    "The mean colour."

    version = 1
    inputs = {"colours": Input("mean")}
    backend: str = "numpy"
    scale: float = 1.0

    def load(self, weights, device):
        return lambda pictures: [
            {"mean": self.scale * np.asarray(picture.image).mean((0, 1))[None]}
            for picture in pictures
        ]
"""


def sample_rows(split):
    return [
        json.loads(line) for line in (SAMPLE / f"{split}.jsonl").read_text("utf-8").splitlines()
    ]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return path


def bert_tokenizer():
    words = sorted(
        {word for row in sample_rows("train") for word in row["text"].split() if word.isalpha()}
    )
    characters = list(string.ascii_letters + string.digits + string.punctuation)
    tokens = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *characters,
        *(f"##{c}" for c in characters),
    ]
    vocabulary = {token: index for index, token in enumerate(dict.fromkeys(tokens + words))}
    return tf.BertTokenizer(vocab=vocabulary, do_lower_case=False)


def roberta_tokenizer():
    tokens = [
        "<s>",
        "<pad>",
        "</s>",
        "<unk>",
        "<mask>",
        *sorted(pre_tokenizers.ByteLevel.alphabet()),
    ]
    return tf.RobertaTokenizer(
        vocab={token: index for index, token in enumerate(tokens)}, merges=[]
    )


def config_of(family, **sizes):
    common = SIZES | {"vocab_size": 700, "max_position_embeddings": 66}
    return tf.AutoConfig.for_model(family, **common | FAMILIES.get(family, {}) | sizes)


def transformer(family="bert", **sizes):
    torch.manual_seed(0)
    return tf.AutoModel.from_config(config_of(family, **sizes)).eval()


def _save(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return str(folder)


def write_tagger(folder, tags=("O", "B-PER", "I-PER", "B-MISC", "I-MISC"), family="bert"):
    """A token classifier, as transformers saves one."""
    torch.manual_seed(0)
    tokenizer = roberta_tokenizer() if family == "roberta" else bert_tokenizer()
    sizes = {"vocab_size": len(tokenizer), "max_position_embeddings": 512, "initializer_range": 0.5}
    config = config_of(family, **sizes, id2label=dict(enumerate(tags)))
    return _save(folder, tf.AutoModelForTokenClassification.from_config(config), tokenizer)


def write_resnet(folder, architecture="resnet50", **arguments):
    folder.mkdir(parents=True)
    model = timm.create_model(architecture, zero_init_last=False, **arguments)
    save_file(model.state_dict(), folder / "model.safetensors")
    statistics = {"mean": [0.5] * 3, "std": [0.25] * 3, "input_size": [3, 224, 224]}
    config = {"architecture": architecture, "model_args": arguments, "pretrained_cfg": statistics}
    (folder / "config.json").write_text(json.dumps(config))
    return str(folder)


def write_models(root, vit_layers=12):
    """The parameters that point a project at tiny models."""
    torch.manual_seed(0)
    tokenizer, square = bert_tokenizer(), {"height": 32, "width": 32}
    text = SIZES | {"vocab_size": len(tokenizer), "initializer_range": 0.5}
    vision = SIZES | {"image_size": 32, "patch_size": 16, "initializer_range": 0.5}
    blip = tf.BlipConfig(
        text_config=text | {"bos_token_id": 2, "sep_token_id": 3, "encoder_hidden_size": 32},
        vision_config=vision,
        initializer_range=0.5,
    )
    detr = tf.DetrConfig(
        backbone_config=tf.ResNetConfig(
            embedding_size=8, hidden_sizes=[8, 8], depths=[1, 1], out_features=["stage2"]
        ),
        d_model=32,
        encoder_layers=1,
        decoder_layers=1,
        encoder_ffn_dim=32,
        decoder_ffn_dim=32,
        num_queries=6,
        init_std=0.2,
        id2label={0: "cat", 1: "car", 2: "<i>house</i>"},
    )
    captioner = _save(
        root / "blip",
        tf.BlipForConditionalGeneration(blip),
        tf.BlipProcessor(tf.BlipImageProcessor(size=square), tokenizer),
    )
    return {
        "captions.model": captioner,
        "captions.max_tokens": 5,
        "region_captions.model": captioner,
        "region_captions.max_tokens": 3,
        "regions.model": _save(
            root / "detr", tf.DetrForObjectDetection(detr), tf.DetrImageProcessor()
        ),
        "regions.size": 64,
        "grids.model": write_resnet(root / "resnet", layers=[1, 1, 2, 1], channels=[4, 4, 8, 8]),
        "grids.size": 64,
        "grids.channels": 8,
        "vit.model": _save(
            root / "vit",
            tf.ViTModel(tf.ViTConfig(**vision | {"num_hidden_layers": vit_layers})),
            tf.ViTImageProcessor(size=square),
        ),
        "caption_vectors.model": _save(
            root / "albert", tf.AlbertModel(tf.AlbertConfig(**text, embedding_size=8)), tokenizer
        ),
        "model.encoder": _save(root / "bert", transformer(vocab_size=len(tokenizer)), tokenizer),
        "embeddings.model": _save(
            root / "siglip",
            tf.SiglipModel(tf.SiglipConfig(text_config=SIZES, vision_config=vision)),
            tf.SiglipImageProcessor(size=square),
        ),
        "train.epochs": 4,
        "train.learning_rate": 3e-3,
        "train.head_rate_factor": 2.0,
        "train.layer_decay": 1.0,
        "train.adversarial": 0.0,
        "train.precision": "float32",
        "evaluate.resamples": 100,
    }


def code_in(page, language, index=0):
    """A block of a language in a page of the docs."""
    blocks = (ROOT / "docs" / page).read_text("utf-8").split(f"```{language}\n")[1:]
    return blocks[index].split("```")[0]


def write_dino(project):
    """The example of docs/features.md, on tiny weights. Gives its parameters."""
    for index, name in enumerate(["my_dino.py", "dino_fusion.py"]):
        (project / name).write_text(code_in("features.md", "python", index))
    torch.manual_seed(0)
    model = tf.Dinov2Model(tf.Dinov2Config(**SIZES, image_size=28, initializer_range=0.5))
    _save(project / "weights/dino", model, tf.ViTImageProcessor(size={"height": 28, "width": 28}))
    return {
        "features__dino": {"extractor": "my_dino:Dino", "model": "weights/dino"},
        "model__prefix": "none",
        "model__fusion": "dino_fusion:DinoFusion",
    }
