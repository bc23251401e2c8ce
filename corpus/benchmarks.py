from .settings import CorpusSettings


def locate(settings: CorpusSettings, *, pictures: bool) -> CorpusSettings:
    return settings
