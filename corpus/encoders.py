"""The families of text encoder that the network can run."""

from .errors import SidelightError

FAMILIES = ("bert", "roberta", "xlm-roberta", "camembert")


def check_family(model_type: object, name: str = "model.encoder") -> None:
    if model_type not in FAMILIES:
        raise SidelightError(
            f"{name} is a {model_type} model. Use one of the families "
            f"{', '.join(FAMILIES)}, such as FacebookAI/roberta-base."
        )
