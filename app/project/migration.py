"""Feature files of format version 1, one HDF5 file per stage, to sharded stores."""

import hashlib
import json
import logging
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ...corpus.errors import SidelightError
from ...features.record import Record
from ...features.store import MANIFEST, write_store
from ...stages import layout
from ...stages.inputs import header_of, upstream_stores
from ...stages.params import Params
from ...stages.yaml_files import read_yaml
from ...training.experiments import dvc

log = logging.getLogger(__name__)

# Those of format version 1, whatever the registry comes to hold.
_FEATURES = (
    "thumbnails",
    "captions",
    "regions",
    "region_captions",
    "grids",
    "vit",
    "caption_vectors",
)
MOVED = {f"artifacts/{name}.h5": layout.features(name).as_posix() for name in _FEATURES} | {
    "artifacts/words.h5": layout.WORDS.as_posix()
}


def migrate_features(params: Params) -> None:
    """Those that were current, going by dvc.lock. Their stages compute the others again."""
    lock = Path("dvc.lock")
    stages = (read_yaml(lock) or {}).get("stages", {}) if lock.exists() else {}
    outs = {
        out["path"]: out.get("md5") for stage in stages.values() for out in stage.get("outs", [])
    }
    wanted = [layout.SOURCES.as_posix(), layout.PICTURES.as_posix(), *MOVED]
    if missing := [path for path in wanted if path in outs and not Path(path).exists()]:
        try:
            dvc("pull", *missing)
        except SidelightError:
            raise SidelightError(
                f"{missing[0]} is not here, and `dvc pull` failed: see above. Mend that, and run "
                "`sidelight upgrade` again. To extract all features afresh, delete dvc.lock first."
            ) from None
    current = set()
    for name in _FEATURES:
        path = Path(f"artifacts/{name}.h5")
        if name not in stages or not path.exists():
            continue
        stamp = layout.stamp(name)
        hashes = outs | {stamp.as_posix(): hashlib.md5(stamp.read_bytes()).hexdigest()}
        deps = [dep for dep in stages[name]["deps"] if dep["path"] in (stamp.as_posix(), *MOVED)]
        if all(dep.get("md5") == hashes.get(dep["path"]) for dep in deps) and all(
            dep["path"] in current for dep in deps if dep["path"] in MOVED
        ):
            _migrate(path, name, params)
            current.add(path.as_posix())
        else:
            log.warning("%s was out of date, so `dvc repro` makes it again.", path)


def remove_migrated_files() -> None:
    for old, new in MOVED.items():
        if Path(new, MANIFEST).exists() or Path(new) == layout.WORDS:
            Path(old).unlink(missing_ok=True)


def _migrate(path: Path, name: str, params: Params) -> None:
    folder = layout.features(name)
    if (folder / MANIFEST).exists():
        return
    try:
        file: Any = h5py.File(path, "r")
        with file:
            header = header_of(name, params, upstream_stores(params.feature(name), params))
            header["provenance"] = json.loads(file.attrs["origin"])
            indices = {key: index for index, key in enumerate(file["keys"].asstr()[:])}
            fields = {n: (g["rows"], g["offsets"][:]) for n, g in file.items() if n != "keys"}

            def record(key: str) -> Record:
                index, found = indices[key], {}
                for field, (rows, offsets) in fields.items():
                    span = slice(offsets[index], offsets[index + 1])
                    is_text = h5py.check_string_dtype(rows.dtype)
                    found[field] = (
                        np.array(rows.asstr()[span].tolist(), str) if is_text else rows[span]
                    )
                return found

            write_store(folder, header, list(indices), record)
    except (OSError, KeyError, ValueError) as error:
        raise SidelightError(
            f"{path} cannot be read ({error}). Delete it, and run `sidelight upgrade` again."
        ) from None
    log.info("%s: %d records kept", name, len(indices))
