"""Extraction on Ray Data. This machine reads the files and keeps the results, so the workers need
no shared disk. Ray runs a dead worker's batches again.
"""

import logging
import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any
from unittest import mock

import numpy as np

from ..corpus.errors import SidelightError
from ..corpus.plugins import plugin_files
from .jobs import Job
from .record import Extract, Record
from .registry import plugin_name
from .spec import ExtractorSpec

# Ray holds a dataset's list of batches in memory, so a huge corpus goes as several.
_BATCHES_PER_DATASET = 20_000
# A row holds one batch, pickled: our own objects, between our own processes.
Rows = dict[str, np.ndarray]


@contextmanager
def connected(cluster: str, spec: ExtractorSpec) -> Iterator[tuple[ExtractorSpec, Any]]:
    """`cluster` is a number of local workers, or the address of a running cluster.

    Gives the spec with the precision that a worker uses, and the function that computes jobs.
    """
    with _connected(cluster) as ray:
        gpu = spec.device != "cpu" and ray.cluster_resources().get("GPU", 0) > 0
        spec = replace(spec, weights=spec.weights and spec.weights.absolute())
        if plugin := plugin_name(spec.feature):  # The workers need not have the user's files.
            files = set(map(str, plugin_files(plugin, "The feature")))
            for module in list(sys.modules.values()):
                if getattr(module, "__dict__", {}).get("__file__") in files:
                    ray.cloudpickle.register_pickle_by_value(module)
        precision = ray.get(ray.remote(num_gpus=int(gpu), max_calls=1)(_precision).remote(spec))
        if isinstance(precision, SidelightError):
            raise precision
        spec = replace(spec, precision=precision)
        yield spec, partial(_compute, ray, cluster, spec)


def _precision(spec: ExtractorSpec) -> str | SidelightError | None:
    try:
        return spec.on_this_machine().precision
    except SidelightError as error:
        return error


def _compute(
    ray: Any, cluster: str, spec: ExtractorSpec, jobs: Sequence[Job]
) -> Iterator[tuple[Job, Record]]:
    resources = ray.cluster_resources()
    gpus, cpus = (
        int(resources.get("GPU", 0)) * (spec.device != "cpu"),
        int(resources.get("CPU", 1)),
    )
    # A worker on a CPU may have one thread, and a stop loses the batch under way.
    size = max(1, spec.feature.batch_size // (1 if gpus else 4))
    starts = range(0, len(jobs), size)
    workers = min(len(starts), int(cluster) if cluster.isdecimal() else gpus or cpus)
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    for first in range(0, len(starts), _BATCHES_PER_DATASET):
        items = [
            {"batch": pickle.dumps((start, jobs[start : start + size]))}
            for start in starts[first : first + _BATCHES_PER_DATASET]
        ]
        dataset = (
            ray.data.from_items(items, override_num_blocks=len(items))
            .map_batches(_read, batch_size=1, num_cpus=0.01, label_selector=here, concurrency=4)
            .map_batches(
                _Worker,
                batch_size=1,
                fn_constructor_args=[spec],
                compute=ray.data.ActorPoolStrategy(size=workers),
                num_gpus=min(1, gpus / workers),
                num_cpus=0.9 * min(1, cpus / workers),  # The rest is for reading.
            )
        )
        for rows in dataset.iter_batches(batch_size=None):
            for start, records in map(pickle.loads, rows["batch"]):
                if isinstance(records, SidelightError):
                    raise records
                yield from zip(jobs[start : start + size], records, strict=True)


@contextmanager
def _connected(cluster: str) -> Iterator[Any]:
    local = cluster.isdecimal()
    if local and not int(cluster):
        raise SidelightError("SIDELIGHT_RAY is 0. Give at least one worker, or unset it.")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if local:
        # Ray takes orders from whoever reaches it, and would listen on the network.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    try:
        import ray
        import ray.data
    except ImportError:
        raise SidelightError(
            "SIDELIGHT_RAY is set, and Ray is not installed. Install Sidelight's extra `ray`."
        ) from None
    if local:
        threads = {"OMP_NUM_THREADS": str(max(1, (os.cpu_count() or 1) // int(cluster)))}
        # Even with no dashboard and no statistics, this server would ask clouds' metadata hosts.
        with mock.patch("ray._private.node.Node.start_api_server"):
            ray.init("local", runtime_env={"env_vars": threads}, logging_level=logging.ERROR)
    else:
        try:
            ray.init(cluster, logging_level=logging.ERROR)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise SidelightError(
                f"SIDELIGHT_RAY is {cluster}, where no Ray answers: {error}"
            ) from None
    ray.data.DataContext.get_current().enable_progress_bars = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    try:
        yield ray
    finally:
        ray.shutdown()


def _each(rows: Rows, change: Callable[[Any], Any]) -> Rows:
    """A user's mistake travels on as a value, so that it ends as a message and is not retried."""
    changed = []
    for start, value in map(pickle.loads, rows["batch"]):
        try:
            result = value if isinstance(value, SidelightError) else change(value)
        except SidelightError as error:
            result = SidelightError(str(error))
        changed.append(pickle.dumps((start, result)))
    return {"batch": np.array(changed, dtype=object)}


def _read(rows: Rows) -> Rows:
    return _each(rows, lambda jobs: [(job.decode, job.read()) for job in jobs])


class _Worker:
    def __init__(self, spec: ExtractorSpec) -> None:
        @cache
        def load() -> Extract:
            if (here := spec.on_this_machine().precision) != spec.precision:
                raise SidelightError(
                    f"Of the cluster's workers, one computes in {spec.precision} and another in "
                    f"{here}. Set {spec.name}.precision to float32, so that they agree."
                )
            if spec.weights is None or spec.weights.exists():
                return spec.load()
            return ExtractorSpec.resolve(spec.name, spec.feature, spec.revision, spec.device).load()

        self.load = load

    def __call__(self, rows: Rows) -> Rows:
        return _each(rows, lambda batch: self.load()([decode(data) for decode, data in batch]))
