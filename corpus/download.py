"""Downloads that retry, resume, and never leave a partial file under its real name."""

import time
from pathlib import Path

import requests
from filelock import FileLock
from tqdm import tqdm

from .errors import SidelightError
from .files import hash_file

ATTEMPTS, FIRST_PAUSE, TIMEOUT = 5, 0.5, 60
_WORTH_RETRYING = {408, 416, 429, 500, 502, 503, 504}


class NotAtSource(SidelightError):
    pass


def download(url: str, target: Path, sha256: str | None = None, *, progress: bool = True) -> Path:
    """Fetch `url` unless `target` is there already, whether downloaded or put there by hand."""
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        # Two projects may want the same file at once.
        lock = target.with_name(target.name + ".lock")
        with FileLock(lock):
            if not target.exists():
                _fetch(url, target, sha256, progress)
        lock.unlink(missing_ok=True)
    elif sha256 and hash_file(target) != sha256:
        raise SidelightError(f"{target} is not the published file. Delete it to download it again.")
    return target


def _fetch(url: str, target: Path, sha256: str | None, progress: bool) -> None:
    partial = target.with_name(target.name + ".partial")
    remedy = f"Try again, or get that file another way and save it as {target}."
    reason = ""
    for attempt in range(ATTEMPTS):
        time.sleep(FIRST_PAUSE * (2**attempt - 1))
        try:
            _continue(url, partial, progress)
        except requests.HTTPError as error:
            status = error.response.status_code if error.response is not None else 0
            reason = f"the server answered {status}"
            if status == 404:
                raise NotAtSource(f"{url} cannot be downloaded: {reason}. {remedy}") from None
            if status not in _WORTH_RETRYING:
                break
        except requests.RequestException as error:
            reason = f"the connection failed ({type(error).__name__})"
        else:
            if sha256 in (None, hash_file(partial)):
                partial.replace(target)
                return
            partial.unlink()
            reason = "what arrived has the wrong checksum"
    raise SidelightError(f"{url} cannot be downloaded: {reason}. {remedy}")


def _continue(url: str, partial: Path, progress: bool) -> None:
    have = partial.stat().st_size if partial.exists() else 0
    # Ranges count the bytes as sent, so they must not be compressed on the way.
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
        if response.status_code == 416:
            partial.unlink(missing_ok=True)
        response.raise_for_status()
        have = have if response.status_code == 206 else 0
        total = have + int(response.headers.get("Content-Length", 0))
        with (
            partial.open("ab" if have else "wb") as file,
            tqdm(
                desc=partial.stem,
                initial=have,
                total=total or None,
                unit="B",
                unit_scale=True,
                disable=not progress,
            ) as bar,
        ):
            for chunk in response.iter_content(1 << 14):
                bar.update(file.write(chunk))
