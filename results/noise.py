"""Pictures that say nothing of their posts: random pixels, each with a caption drawn by lot."""

import random
from pathlib import Path

from PIL import Image

from sidelight.corpus.atomic import write_text

_SIDE = 224


def write_noise(captions: Path, folder: Path) -> None:
    """One for each line of a `name :caption` file. No two are alike, so each can be memorised."""
    rows = [line.partition(" :") for line in captions.read_text("utf-8").splitlines()]
    generator = random.Random(0)
    folder.mkdir(parents=True, exist_ok=True)
    for name, _, _ in rows:
        pixels = generator.randbytes(3 * _SIDE * _SIDE)
        Image.frombytes("RGB", (_SIDE, _SIDE), pixels).save(folder / name)
    dealt = zip(rows, generator.sample(rows, len(rows)), strict=True)
    write_text(folder / "captions.txt", "".join(f"{row[0]} :{lot[2]}\n" for row, lot in dealt))
