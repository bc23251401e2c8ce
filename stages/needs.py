"""Which stages a project needs: those whose output the network reads, and what they read."""

import re
from collections.abc import Mapping

from ..corpus.errors import SidelightError
from ..corpus.plugins import import_class
from ..features.declaration import Feature, TextFeature
from .params import Params


def needed_stages(params: Params) -> list[str]:
    """The features, in the order in which they run, and perhaps `words` and `bank`."""
    features = {name: params.feature(name) for name in params.feature_names}
    features = {name: feature for name, feature in features.items() if feature.is_on}
    available = [*features, *filter(params.is_on, ("words", "bank"))]
    wanted = set(params.model.needs) | _needs_of_plugin(params, features, available)
    wanted = (wanted | ({"grids"} if "bank" in wanted else set())) & set(available)
    for name, feature in reversed(features.items()):
        if name not in wanted:
            continue
        is_read = any(name in features[other].reads for other in wanted & features.keys())
        if not (feature.inputs or is_read or name in params.model.context):
            wanted.remove(name)
        elif not (isinstance(feature, TextFeature) and wanted & feature.reads.keys()):
            wanted |= feature.reads.keys() & features.keys()
    for name, feature in features.items():
        if isinstance(feature, TextFeature) and not wanted & feature.reads.keys():
            wanted.discard(name)
    _check_input_names({name: feature for name, feature in features.items() if name in wanted})
    wanted |= {"thumbnails"} if wanted & features.keys() else set()
    return [name for name in available if name in wanted]


def _needs_of_plugin(
    params: Params, features: Mapping[str, Feature], available: list[str]
) -> set[str]:
    """A fusion of the user's names stages or inputs. One that does not say gets all that are on."""
    if not params.model.plugin_module:
        return set()
    needs = getattr(import_class(params.model.fusion, "model.fusion"), "needs", None)
    if needs is None:
        return set(available)
    wanted = set()
    for need in [needs] if isinstance(needs, str) else needs:
        found = {name for name, feature in features.items() if need in feature.inputs}
        if not (found := found | ({need} & set(available))):
            raise SidelightError(
                f"{params.model.fusion} needs {need}, which is switched off or is no feature. "
                f"These are on: {', '.join(available)}."
            )
        wanted |= found
    return wanted


def _check_input_names(features: Mapping[str, Feature]) -> None:
    taken = {"words"}
    for name, feature in features.items():
        for key in feature.inputs:
            if key in taken or not re.fullmatch(r"[a-z]\w*(?<!_layers)(?<!_tokens)", key):
                raise SidelightError(f"The feature {name} cannot call an input {key}. Rename it.")
            taken.add(key)
