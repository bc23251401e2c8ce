"""Downloads that retry, resume, and never leave a partial file under its real name."""

import logging
import time
from contextlib import suppress
from pathlib import Path

import requests
from filelock import FileLock
from tqdm import tqdm
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from .errors import SidelightError
from .hashing import hash_file

log = logging.getLogger(__name__)

ATTEMPTS, FIRST_PAUSE, TIMEOUT = 5, 0.5, 60
# GitHub's limit on anonymous requests can last half an hour, and it asks for a minute at least.
LONGEST_WAIT, _UNSTATED_PAUSE = 2 * 3600, 60
_WORTH_RETRYING = {408, 416, 500, 502, 503, 504}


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
    reason, failures, waited = "", 0, 0.0
    while failures < ATTEMPTS:
        time.sleep(FIRST_PAUSE * (2**failures - 1))
        try:
            _continue(url, partial, progress)
        except requests.HTTPError as error:
            assert error.response is not None
            status, pause = error.response.status_code, _asked_pause(error.response)
            reason = f"the server answered {status}"
            if status == 404:
                raise NotAtSource(f"{url} cannot be downloaded: {reason}. {remedy}") from None
            if pause and (waited := waited + pause) <= LONGEST_WAIT:
                log.warning(
                    "The server limits requests. Waiting %.0f s for %s.", pause, target.name
                )
                time.sleep(pause)
                continue
            if pause or status not in _WORTH_RETRYING:
                break
        except requests.RequestException as error:
            reason = f"the connection failed ({type(error).__name__})"
        else:
            if sha256 in (None, hash_file(partial)):
                partial.replace(target)
                return
            partial.unlink()
            reason = "what arrived has the wrong checksum"
        failures += 1
    raise SidelightError(f"{url} cannot be downloaded: {reason}. {remedy}")


def _asked_pause(response: requests.Response) -> float:
    """The seconds for which a rate limit asks us to stay away, or 0 if it is none."""
    headers = response.headers
    with suppress(KeyError, InvalidHeader):
        return max(1, Retry().parse_retry_after(headers["Retry-After"]))
    if headers.get("X-RateLimit-Remaining") == "0":
        with suppress(KeyError, ValueError):
            return max(1, float(headers["X-RateLimit-Reset"]) - time.time())
    return _UNSTATED_PAUSE if response.status_code == 429 else 0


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
