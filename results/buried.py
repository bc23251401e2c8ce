"""The sample's ambiguous names, each buried in a long text that says nothing of it."""

import random
import shutil
from dataclasses import replace
from pathlib import Path

from sidelight.corpus.post import Post, write_posts
from sidelight.corpus.readers import read_posts

WORDS = 280
_SAMPLE = Path(__file__).parents[1] / "sample"
_CLAUSES = (
    ("the morning", "the week", "the meeting", "the weather", "the wait", "the talk", "the rest"),
    ("was", "seemed", "felt", "turned out", "stayed", "grew"),
    ("long", "quiet", "rather dull", "a little cold", "much the same", "better than before"),
    ("today .", "again .", "in the end .", "for a while .", "as usual .", "all the same ."),
)


def bury(post: Post) -> Post:
    """Equal texts get the same filler, so that the text alone stays at chance."""
    generator, sentences = random.Random(post.text), []
    while len(" ".join([post.text, *sentences]).split()) < WORDS:
        sentences.append(" ".join(map(generator.choice, _CLAUSES)))
    index = generator.randrange(1, len(sentences))
    before, after = " ".join(sentences[:index]) + " ", " . " + " ".join(sentences[index:])
    (name,) = post.entities
    moved = replace(name, start=name.start + len(before), end=name.end + len(before))
    return Post(before + post.text + after, post.id, post.image, (moved,))


def write_buried(folder: Path) -> None:
    shutil.copytree(_SAMPLE / "pictures", folder / "images", dirs_exist_ok=True)
    for split in ("train", "dev", "test"):
        posts = read_posts(_SAMPLE / f"{split}.jsonl")
        write_posts(folder / f"{split}.jsonl", [bury(p) for p in posts if len(p.entities) == 1])
