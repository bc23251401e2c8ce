"""Where each public benchmark's files are, and how they are recast where they have to be."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .post import Entity, Post


@dataclass(frozen=True)
class Source:
    """A folder on GitHub, as `owner/repository/commit/path`, and each file's SHA-256."""

    folder: str
    files: dict[str, str]


@dataclass(frozen=True)
class Benchmark:
    """`texts` are train, dev and test, in that order, unless they are `tables` of products."""

    texts: Source
    pictures: Sequence[str] = ()
    descriptions: Source | None = None
    tables: bool = False


MNRE_COMMIT = "354211ed7b8d066f989ade6fa6c4a387e3c6de81"
_UMT = "jefferyYu/UMT/f478ee65564b5532319a6cc643203149acfc5eed/data"
_AVE = "HenryPengZou/ImplicitAVE/24470e1e19f66be4ea61b6b470e43de47d183a56/data/evaluation_data"
_PICTURES_2015 = "jinlanfu/NERmultimodal/6de7e3fbfde4f76d4ca8d35ba4bf6d12a8d61d1c/data/ner_img"
_PICTURES_2017 = (
    "CopotronicRifat/TwitterDataMABSA/7bac3a58e5d411baa86cd89b1390a063f82ffb98/twitter2017_images"
)
_TWITTER_2015 = {
    "train.txt": "a6246e37aa1c8acd738747fa8257e01775f2a1cc0d4f36f82f9d41d6246ad6fa",
    "valid.txt": "9dcc7f9df7331de3c9cdf67a3450e041c41c6254b5e43925c576e2dfaaabe2ad",
    "test.txt": "edb2665b89bfe58bca06a2c10b9b31cbfa95456135b6a4cbf55c872e48d9b8f9",
}
_TWITTER_2017 = {
    "train.txt": "801e149e8635b19d66b4ec1212c329be340ada501b35c5fa55455fb6f53633be",
    "valid.txt": "41b5db90cb32059c14c2c3ccd50845fb77f1e3d3e4f7d0c210a61bc507d8a73e",
    "test.txt": "a7d9e172ae85bd3e35276eb2b01ce223321bdc92a47b234e24305d72e7a05243",
}
_MNRE = {
    "mnre_train.txt": "1cc34438a00e2a2db73e4eba297820f926f62abd1fddc693caa13c58b62428b7",
    "mnre_val .txt": "c76865179b5678167b164c21fd25ed31f9a1416da393ac93ce70f32b00352b75",
    "mnre_test.txt": "f53c2f9b7739bea7d08aee4a91bfd6ec7432e1d0eeb83debf10f5d3291bc5215",
}
_TWITTER_FINE = {
    "train.txt": "b067446640d71ffad116e67c359f095f99c9d5ca2d0f2a1bc103909ebc8505e9",
    "dev.txt": "3ff31ebca3c858926ec6c98694820fda39c0f9718645174c00069ee5bcffab69",
    "test.txt": "70e726cc49fa8f9003c29857294f9bb68fe017af4a63a95ad22f2d58c526277e",
}
_DESCRIPTIONS = {
    "owldevcaption_1.txt": "0d44d228479e2755f735e7bb0a1dc1405f8c8602d38820ec686fc2d398412c43",
    "owltestcaption_1.txt": "40299e9d792abc1cdd1c02fe90eb5ae444e28f02cb94bc67e9d8f4bf911a665d",
    "owltraincaption_1.txt": "c06450eea1587f1a65d43fbdb033dcf383a1f338d719a90f672e35736f99776a",
}
_PRODUCTS = {
    "Clothing_annotated_final.tsv": (
        "833d54809be5727229b923c7eb0e0162dea848776e5386236aa910f05fc35a59"
    ),
    "Food_annotated_final.tsv": (
        "2484313b06c315b02abcaeda51345f78959825459e3934b667c672c5a05535cd"
    ),
    "Footwear_annotated_final.tsv": (
        "487fb6c7b34a258f7c9b6a894b8868c93b7580f2693cd7b9b3ef5b982254dbc8"
    ),
    "Home_annotated_final.tsv": (
        "7d34f6f76bbf2352fa835b17d55c04a2afd5a2ba7fb51ab4bde9c1225def0ce6"
    ),
    "Jewlery_and_General_Apparel_annotated_final.tsv": (
        "6633723bf008ce4aca84cce12b18f9a3ca34a53cda63364f060480c9affca4e5"
    ),
}

BENCHMARKS = {
    "twitter2015": Benchmark(Source(f"{_UMT}/twitter2015", _TWITTER_2015), [_PICTURES_2015]),
    "twitter2017": Benchmark(Source(f"{_UMT}/twitter2017", _TWITTER_2017), [_PICTURES_2017]),
    "mnre": Benchmark(Source(f"thecharm/MNRE/{MNRE_COMMIT}/mnre_txt", _MNRE)),
    "twitter_fine": Benchmark(
        Source(
            "zzk80/GMNER/5c857b9d585d2936aad41cd346c212108cc150d8"
            "/GMNER-main/Twitter10000_v2.0/txt_fine",
            _TWITTER_FINE,
        ),
        [_PICTURES_2015, _PICTURES_2017],
        descriptions=Source(
            "JinYuanLi0012/RiVEG/6af00fff0b6cfd1adde7f4b6b89ba6af6be7db01"
            "/data_processing/MNER_processing/owl_image_caption",
            _DESCRIPTIONS,
        ),
    ),
    "products": Benchmark(Source(f"{_AVE}/texts", _PRODUCTS), [f"{_AVE}/images"], tables=True),
}


def product_posts(table: Path) -> list[Post]:
    """A post reads "Attribute: title", and its entity is the attribute, typed with the value."""
    with table.open(encoding="utf-8", newline="") as file:
        return [
            Post(
                f"{row['attribute_names']}: {row['texts'].removeprefix('[Title] ')}",
                id=row["id"],
                image=row["images"],
                entities=(Entity(0, len(row["attribute_names"]), row["attribute_values"]),),
            )
            for row in csv.DictReader(file, delimiter="\t")
        ]


def descriptions_in(path: Path) -> dict[str, str]:
    """By the picture's name. In the file, each starts with `imgid:ID###` and has several lines."""
    _, *parts = re.split(r"(?m)^imgid:(\S+?)###", path.read_text(encoding="utf-8"))
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return {f"{name}.jpg": " ".join(text.split()) for name, text in pairs}
