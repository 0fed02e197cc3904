"""Fetches a recipe's files. A file gets its real name only after its checksum is right."""

from __future__ import annotations

import hashlib
import http.client
import logging
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

from doppio.compression import DECOMPRESSION_ERRORS, SUFFIXES, open_bytes
from doppio.corpus.listing import Download
from doppio.errors import DoppioError
from doppio.files import sha256

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 60
# pip refuses a wheel made for another Python than its own. Only the catalogs are read.
_WHEEL_PYTHON = "3.12.8"


def local_copy(file: Download, folder: Path) -> Path:
    """Where the file is or will be. A decompressed copy counts, and readers prefer it."""
    path = folder / file.name
    unpacked = path.with_suffix("")
    return unpacked if path.suffix in SUFFIXES and unpacked.is_file() else path


def fetch(file: Download, folder: Path) -> None:
    path = local_copy(file, folder)
    if path.exists():
        if not _is_right(file, path):
            raise DoppioError(
                f"{path} is not the expected file: its SHA-256 checksum is {sha256(path)}, not "
                f"{file.sha256}. Move it away, and run again to download it."
            )
        return
    folder.mkdir(parents=True, exist_ok=True)
    log.info("fetching %s", file.name)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".fetching-") as scratch:
        fetched = Path(scratch, file.name)
        if file.pip:
            _pip_download(file.pip, fetched)
        elif file.url:
            _url_download(file.url, fetched)
        if not _is_right(file, fetched):
            raise DoppioError(
                f"{file.url or file.pip} gave {fetched.stat().st_size:,} bytes with the wrong "
                f"SHA-256 checksum: an error page, a broken transfer or a changed file. Nothing "
                f"was kept. Run again, or put a good copy at {path}."
            )
        fetched.replace(path)


def _is_right(file: Download, path: Path) -> bool:
    if sha256(path) == file.sha256:
        return True
    try:
        with open_bytes(path) as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest() == file.content_sha256
    except DECOMPRESSION_ERRORS:
        return False


def _url_download(url: str, path: Path) -> None:
    with path.open("wb") as copy:
        try:
            with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
                shutil.copyfileobj(response, copy)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise _failed(url, str(error), path) from None


def _pip_download(requirement: str, path: Path) -> None:
    # --only-binary: for a source archive, pip would run its setup code.
    options = ["--no-deps", "--only-binary", ":all:", "--python-version", _WHEEL_PYTHON]
    options += ["--retries", "2", "--no-input", "--dest", str(path.parent)]
    pip = subprocess.run(
        [sys.executable, "-m", "pip", "download", *options, "--", requirement],
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if pip.returncode:
        print(pip.stderr, file=sys.stderr)
        cause = pip.stderr.strip().rpartition("\n")[2]
        raise _failed(f"{requirement} with pip", cause, path)
    if not path.exists():
        raise _failed(f"{requirement} with pip", f"it gave no file named {path.name}", path)


def _failed(what: str, cause: str, path: Path) -> DoppioError:
    return DoppioError(
        f"cannot download {what} ({cause}). Check the network and proxy and run again, or "
        f"fetch {path.name} elsewhere and name its folder with --downloads."
    )
