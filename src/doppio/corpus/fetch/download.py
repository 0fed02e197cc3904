"""Fetches a recipe's files. A file gets its real name only after its checksum is right."""

from __future__ import annotations

import errno
import hashlib
import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

from doppio.compression import DECOMPRESSION_ERRORS, open_bytes
from doppio.corpus.fetch.listing import Download, local_copy
from doppio.corpus.fetch.scratch import clear_leftovers, scratch_folder
from doppio.corpus.fetch.transfer import Transfer, TransferError, refuse_web_page
from doppio.errors import DoppioError
from doppio.files import sha256
from doppio.lines import printable

log = logging.getLogger(__name__)

# pip refuses a wheel made for another Python than its own. Only the catalogs are read.
_WHEEL_PYTHON = "3.12.8"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def fetch(file: Download, folder: Path) -> None:
    path = local_copy(file, folder)
    if path.exists() or not _download(file, path):
        if not _is_right(file, path):
            raise DoppioError(
                f"{path} is not the expected file: its SHA-256 checksum is {sha256(path)}, not "
                f"{file.sha256}. Move it away, and run again to download it."
            )
        clear_leftovers(folder / file.name)


def _download(file: Download, path: Path) -> bool:
    """Return False if another run got there first."""
    try:
        with scratch_folder(path) as scratch:
            if path.exists():
                return False
            log.info("fetching %s", file.name)
            fetched = scratch / file.name
            if file.url:
                _from_url(file, Transfer(file.url, fetched, file.sha256))
            else:
                _from_pip(file, fetched)
            with fetched.open("rb") as written:
                os.fsync(written.fileno())
            fetched.replace(path)
            return True
    except TransferError as error:
        origin = file.url or f"{file.pip} with pip"
        raise DoppioError(
            f"cannot download {origin} ({printable(error.cause)}). {error.way_out}, or fetch "
            f"{file.name} elsewhere and name its folder with --downloads."
        ) from None
    except OSError as error:  # the network's faults are all TransferErrors
        way_out = "Make room and run again" if error.errno in _NO_ROOM else "Mend that"
        raise DoppioError(
            f"cannot write {path}: {error.strerror or error}. {way_out}, or name another folder "
            "with --downloads."
        ) from None


def _from_url(file: Download, transfer: Transfer) -> None:
    transfer.run()
    if transfer.resumed:
        if _is_right(file, transfer.path):
            return
        # Not every server says when its file has changed, and a crash can damage a part.
        log.warning("the parts of %s do not fit together; fetching it from the start", file.name)
        transfer.path.unlink()
        transfer.run()
    _keep_if_right(file, transfer.path)


def _from_pip(file: Download, path: Path) -> None:
    scratch = path.parent
    shutil.rmtree(scratch)  # pip would take a killed run's half-copied wheel for the whole
    scratch.mkdir()
    # --only-binary: for a source archive, pip would run its setup code.
    options = ["--no-deps", "--only-binary", ":all:", "--python-version", _WHEEL_PYTHON]
    options += ["--no-input", "--disable-pip-version-check", "--dest", str(scratch)]
    try:
        pip = subprocess.run(
            [sys.executable, "-m", "pip", "download", *options, "--", str(file.pip)],
            env=os.environ | {"TMPDIR": str(scratch.absolute())},  # where a rerun clears it
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if pip.returncode:
            print(pip.stderr, file=sys.stderr)
            for code in _NO_ROOM:
                if f"[Errno {code}]" in pip.stderr:
                    raise OSError(code, os.strerror(code))
            raise TransferError(pip.stderr.strip().rpartition("\n")[2])
        if not path.exists():
            raise TransferError(f"it gave no file named {path.name}", "Mend the corpus listing")
        _keep_if_right(file, path)
    except BaseException:
        shutil.rmtree(scratch, ignore_errors=True)
        raise


def _keep_if_right(file: Download, path: Path) -> None:
    if _is_right(file, path):
        return
    try:
        refuse_web_page(path)
        raise TransferError(
            f"it gave {path.stat().st_size:,} bytes with the wrong SHA-256 checksum, "
            f"{sha256(path)} in place of {file.sha256}: a broken transfer or a changed file",
            "Nothing was kept. Run again",
        )
    finally:
        path.unlink()


def _is_right(file: Download, path: Path) -> bool:
    if sha256(path) == file.sha256:
        return True
    if not file.content_sha256 and path.name == file.name:
        return False
    try:
        with open_bytes(path) as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest() in (
                file.sha256,
                file.content_sha256,
            )
    except DECOMPRESSION_ERRORS:
        return False
