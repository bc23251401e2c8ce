"""The tokens of the training posts, each with its nearest among them."""

from ..corpus.post import load_posts
from ..corpus.words import split_words
from ..features.store import write_store
from ..features.weights import model_folder, revision_of
from . import layout
from .manifest import refuse_absent_folder
from .needs import needed_stages
from .params import Params


def run(params: Params) -> None:
    if "words" not in needed_stages(params):
        write_store(layout.WORDS, {})
        return

    import torch
    from transformers import AutoModel

    from ..batching.tokens import WordTokenizer
    from ..features.pretrained import load_pretrained
    from ..features.words import nearest_tokens

    refuse_absent_folder("model.encoder", params.model.encoder)
    folder = model_folder(params.model.encoder, "model.encoder")
    embeddings = load_pretrained(AutoModel, folder, "model.encoder").get_input_embeddings().weight
    posts, tokenizer = load_posts(layout.posts("train")), WordTokenizer.of_encoder(folder)
    words = {word for post in posts for word in split_words(post.text).forms}
    tokens = torch.tensor(sorted({token for word in words for token in tokenizer.encode(word)}))
    neighbours = nearest_tokens(tokens, embeddings, params.words.neighbours)
    record = {"tokens": tokens.numpy(), "neighbours": neighbours.numpy()}
    header = {"settings": params.words.model_dump(), "revision": revision_of(folder)}
    write_store(layout.WORDS, header, ["lexicon"], lambda _: record)
