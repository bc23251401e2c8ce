"""The tokens of the training posts, each with its nearest among them."""

from ..corpus.post import load_posts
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

    import torch
    from transformers import AutoModel

    from ..batching.tokens import Speller
    from ..features.pretrained import load_pretrained
    from ..features.words import nearest_tokens, write_neighbours

    refuse_absent_folder("model.encoder", params.model.encoder)
    folder = model_folder(params.model.encoder, "model.encoder")
    embeddings = load_pretrained(AutoModel, folder, "model.encoder").get_input_embeddings().weight
    posts, speller = load_posts(layout.posts("train")), Speller.of_encoder(folder)
    words = {word for post in posts for word in split_words(post.text).spellings}
    tokens = torch.tensor(sorted({token for word in words for token in speller.spell(word)}))
    neighbours = nearest_tokens(tokens, embeddings, params.words.neighbours)
    write_neighbours(layout.WORDS, origin | {"revision": revision_of(folder)}, tokens, neighbours)
