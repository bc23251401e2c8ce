"""The training words, with their vectors and nearest words."""

from ..corpus.readers import read_posts
from ..corpus.words import split_words
from ..features.store import write_store
from ..features.weights import model_folder, revision_of
from . import layout
from .index import refuse_absent_folder
from .params import Params


def run(params: Params) -> None:
    origin = {"settings": params.words.model_dump()}
    if not params.is_on("words"):
        write_store(layout.WORDS, origin, [], [])
        return

    from transformers import AutoModel

    from ..batching.tokens import Speller
    from ..features.pretrained import load_pretrained
    from ..features.words import Lexicon, write_lexicon

    refuse_absent_folder("model.encoder", params.model.encoder)
    folder = model_folder(params.model.encoder, "model.encoder")
    embeddings = load_pretrained(AutoModel, folder, "model.encoder").get_input_embeddings().weight
    posts, speller = read_posts(layout.posts("train")), Speller.of_encoder(folder)
    words = sorted({word for post in posts for word in split_words(post.text).spellings})
    pieces = {word: speller.spell(word) for word in words}
    lexicon = Lexicon.build(pieces, embeddings, params.words.neighbours)
    write_lexicon(layout.WORDS, origin | {"revision": revision_of(folder)}, lexicon)
