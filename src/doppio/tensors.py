"""Named arrays in a safetensors file, with a format version and a checksum. No TensorFlow."""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from doppio.errors import DoppioError
from doppio.files import atomic_path, parse_json

FORMAT = 1
Arrays: TypeAlias = dict[str, NDArray[Any]]


class DamagedFileError(DoppioError):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"{path} is damaged or missing ({cause}). Restore it from a copy.")


def save_tensors(path: Path, arrays: Arrays, notes: Mapping[str, Any]) -> None:
    header = json.dumps({"format": FORMAT, "crc32": _checksum(arrays), "notes": notes})
    with atomic_path(path) as scratch:
        scratch.touch()
        mode = scratch.stat().st_mode
        try:
            save_file(arrays, scratch, {"doppio": header})
        except SafetensorError as error:
            raise DoppioError(f"cannot write {path}: {error}. Mend that and rerun.") from None
        scratch.chmod(mode)  # safetensors makes private files, which colleagues could not read


def load_tensors(path: Path, notes_only: bool = False) -> tuple[Arrays, dict[str, Any]]:
    try:
        with safe_open(path, "numpy") as file:
            text = (file.metadata() or {})["doppio"]
            json.loads(text)
            arrays = {} if notes_only else {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, FileNotFoundError, KeyError, ValueError) as error:
        raise DamagedFileError(path, error) from None
    header = parse_json(text, FORMAT, path)
    if not notes_only and _checksum(arrays) != header["crc32"]:
        raise DamagedFileError(path, "wrong checksum")
    return arrays, header["notes"]


def _checksum(arrays: Arrays) -> int:
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(np.ascontiguousarray(arrays[name]).data, checksum)
    return checksum
