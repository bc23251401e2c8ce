"""The runs that runs.yaml lists, each as the command that makes its project."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from sidelight.stages.yaml_files import read_yaml

# Within the folder of the corpora: train, dev and test. A missing dev is carved out of train.
SPLITS = {
    "twitter2015": ("train.txt", "valid.txt", "test.txt"),
    "twitter2017": ("train.txt", "valid.txt", "test.txt"),
    "mnre": ("mnre_train.txt", "mnre_val .txt", "mnre_test.txt"),
    "products": ("train.jsonl", None, "test.jsonl"),
    "twitter_fine": ("train.txt", "dev.txt", "test.txt"),
    "buried": ("train.jsonl", "dev.jsonl", "test.jsonl"),
    "paintings": ("train.txt", None, "valid.txt"),
}


@dataclass(frozen=True)
class Run:
    group: str
    corpus: str
    preset: str
    seed: int
    visual_input: Literal["none", "captions", "pixels", "noise"] = "none"
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.group}-{self.seed}"

    @property
    def captions(self) -> str:
        if self.corpus == "twitter_fine":
            return "data/twitter_fine/descriptions.tsv"
        return f"data/{self.corpus}/BLIP2_{self.corpus[-2:]}.txt"

    @property
    def init(self) -> list[str]:
        """To be run in a folder where `data` holds the corpora."""
        data = "buried" if self.corpus == "buried" else f"data/{self.corpus}"
        splits = zip(("--train", "--dev", "--test"), SPLITS[self.corpus], strict=True)
        pictures = {
            "none": [],
            "captions": ["--captions", self.captions],
            "pixels": ["--images", f"{data}/images"],
            "noise": ["--images", "noise", "--captions", "noise/captions.txt"],
        }
        settings = self.settings | {"train.seed": self.seed}
        return [
            *("sidelight", "init", self.name, "--preset", self.preset),
            *(part for option, file in splits if file for part in (option, f"{data}/{file}")),
            *pictures[self.visual_input],
            *(part for key, value in settings.items() for part in ("--set", f"{key}={value}")),
        ]

    @property
    def command(self) -> str:
        return f"{shlex.join(self.init)} && cd {self.name} && dvc repro"


def read_plan() -> list[Run]:
    return [
        Run(group, seed=seed, **{key: value for key, value in entry.items() if key != "seeds"})
        for group, entry in read_yaml(Path(__file__).with_name("runs.yaml")).items()
        for seed in entry["seeds"]
    ]
