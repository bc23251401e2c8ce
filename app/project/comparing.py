"""The rows of a table, each over several seeds, as DVC experiments of this folder's project."""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ruamel.yaml import YAML

from ...corpus.errors import SidelightError
from ...corpus.hashing import digest
from ...corpus.post import load_posts
from ...evaluation.comparison import Run
from ...evaluation.ensemble import Answers, ensemble
from ...evaluation.scores import entity_items, relation_items
from ...models.labels import labelled_types, scorable
from ...models.shapes import Labels
from ...stages import layout
from ...stages.params import Params, check_params, load_params
from ...stages.run import SECONDS_FILE
from ...stages.sources import hash_user_files
from ...stages.stamps import stamps
from ...stages.text_only import RunCounts, keep_text_only
from ...stages.user_files import ReadHere, corpus_paths
from ...training.experiments import (
    cached_outputs,
    dvc,
    find_experiment,
    read_committed,
    run_experiment,
)
from .presets import edited_params, parse_assignments, preset_changes

log = logging.getLogger(__name__)

# By title, each row's changes to params.yaml.
Rows = Mapping[str, Mapping[str, Any]]


def named_rows(words: Sequence[str]) -> Rows:
    """Each is a preset's name, and then any `KEY=VALUE` of its own."""
    groups: list[list[str]] = []
    for word in words:
        if "=" not in word:
            groups.append([])
        elif not groups:
            raise SidelightError(f"{word} must follow the name of a preset, as in `text {word}`.")
        groups[-1].append(word)
    rows = {}
    for name, *assignments in groups:
        if (title := " ".join([name, *assignments])) in rows:
            raise SidelightError(f"The row {title} is given twice. Keep one.")
        changes, _ = preset_changes(layout.PARAMS, name)
        rows[title] = changes | {"preset_state.applied": name} | parse_assignments(assignments)
    return rows


def check_rows(rows: Rows) -> None:
    for title, changes in rows.items():
        if "train.seed" in changes:
            raise SidelightError(f"{title} sets train.seed. Give the seeds in --seeds.")
        _params_of(changes)


def run_rows(
    rows: Rows, seeds: Sequence[int], *, keep_weights: bool, ensembles: bool = False
) -> dict[str, list[Run]]:
    check_rows(rows)
    if ensembles and (len(seeds) < 3 or len(seeds) % 2 == 0):
        raise SidelightError(
            f"--ensemble takes the seeds' majority, and --seeds has {len(seeds)}. Give an odd "
            "number of them, from 3 on."
        )
    dvc("repro", "prepare")  # So that every experiment has the project's own splits.
    own, runs = RunCounts.of(load_params(layout.PARAMS), {}).run, {}
    for title, changes in rows.items():
        answers = []
        for seed in seeds:
            commit, run, counts = _run(title, {**changes, "train.seed": seed}, keep_weights)
            runs.setdefault(title, []).append(run)
            if ensembles:
                answers.append(_answers(commit, run))
            if counts.run == own:
                keep_text_only(counts)
        if ensembles:
            runs[f"{title}, ensemble"] = [ensemble(runs[title], answers)]
    return runs


def _params_of(changes: Mapping[str, Any]) -> Params:
    return check_params(YAML(typ="safe").load(edited_params(layout.PARAMS, changes)), layout.PARAMS)


def _run(title: str, changes: Mapping[str, Any], keep_weights: bool) -> tuple[str, Run, RunCounts]:
    params = _params_of(changes)
    # In the name, so that a run on other data, code or parameters is never taken for this one.
    manifest = hash_user_files(params, corpus_paths(params.corpus), ReadHere.load())
    settings = params.model_dump(mode="json", exclude={"preset_state"})
    identity = digest([list(stamps(manifest, params).values()), settings])[:8]
    words = re.findall(r"[a-z0-9]+", f"{title.lower():.60} seed {params.train.seed} {identity}")
    name, weights = "-".join(words), layout.MODEL / "model.safetensors"
    timed, commit = (layout.EXPERIMENTS / f"{name}.seconds").absolute(), find_experiment(name)
    needed = [layout.COUNTS, *[weights] * keep_weights]
    cached = cached_outputs(commit) if commit else {}
    if commit and not all(cached[path].exists() for path in needed):
        dvc("exp", "remove", name)
        commit = None
    log.info("%s: %s", name, "finished before" if commit else "running")
    if not commit:
        unkept = None if keep_weights else weights
        commit = run_experiment(name, changes, {SECONDS_FILE: str(timed)}, unkept)
        cached = cached_outputs(commit)
    counts = RunCounts(**json.loads(cached[layout.COUNTS].read_bytes())["run"])
    metrics = json.loads(read_committed(commit, layout.METRICS))
    seconds = float(timed.read_text("utf-8")) if timed.exists() else None
    return commit, Run(metrics, counts.test, counts.counts["test"], seconds), counts


def _answers(commit: str, run: Run) -> Answers:
    """From the experiment's own posts and predictions, scored as `evaluate` scores them."""
    cached = cached_outputs(commit)
    train, answers = load_posts(cached[layout.posts("train")]), {}
    for split, tasks in run.metrics.items():
        gold, found, given = (
            load_posts(cached[path])
            for path in (
                layout.posts(split),
                layout.PREDICTIONS / f"{split}.jsonl",
                layout.PREDICTIONS / f"{split}.gold_entities.jsonl",
            )
        )
        gold = scorable(gold, train, Labels(tuple(labelled_types(found))))
        items = {
            "entities": (entity_items(gold, gold), entity_items(found, gold)),
            "relations": (relation_items(gold, gold), relation_items(given or found, gold)),
        }
        answers[split] = {task: items[task] for task in tasks}
    return answers
