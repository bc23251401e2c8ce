"""Entities in posts that are drawn as screenshots, beside those in the same posts as plain text.

`python -m benchmarks.screenshots MODEL POSTS`. OCR changes offsets, so both are scored by each
entity's type and its text without spaces.
"""

import argparse
import io
import random
import textwrap
import time
from collections.abc import Iterable
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from sidelight import load
from sidelight.app.cli.process import tune_process
from sidelight.corpus.post import Entity
from sidelight.corpus.readers import read_posts
from sidelight.evaluation.scores import score

_THEMES = (("white", "black"), ("#15202b", "white"), ("#f5f8fa", "#292f33"))


def screenshot(text: str, generator: random.Random) -> bytes:
    """In a random theme, size and width, as a JPEG."""
    size, (paper, ink) = generator.randint(16, 30), generator.choice(_THEMES)
    lines = textwrap.wrap(text, generator.randint(30, 60), break_on_hyphens=False)
    font, spacing = ImageFont.load_default(size), size // 2
    width = int(max(map(font.getlength, lines))) + 4 * size
    image = Image.new("RGB", (width, len(lines) * (size + spacing) + 4 * size), paper)
    ImageDraw.Draw(image).text((2 * size, 2 * size), "\n".join(lines), ink, font, spacing=spacing)
    image.save(jpeg := io.BytesIO(), "JPEG", quality=80)
    return jpeg.getvalue()


def names(entities: Iterable[Entity]) -> set[tuple[str | None, str]]:
    return {(entity.label, "".join(entity.text.split())) for entity in entities}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("posts", type=Path)
    arguments = parser.parse_args()
    tune_process()
    posts, generator = read_posts(arguments.posts), random.Random(0)
    extractor, gold = load(arguments.model, ocr=True), [names(post.entities) for post in posts]
    plain = [names(post.entities) for post in extractor.extract_all(p.text for p in posts)]
    drawn = [{"text": "", "image": screenshot(post.text, generator)} for post in posts]
    start = time.perf_counter()
    read = [names(post.image_entities) for post in extractor.extract_all(drawn)]
    print(f"{(time.perf_counter() - start) / len(posts):.2f} s a screenshot")
    for name, found in (("plain text", plain), ("screenshots", read)):
        print(f"{name}: F1 {100 * score(gold, found)['f1']:.1f}")


if __name__ == "__main__":
    main()
