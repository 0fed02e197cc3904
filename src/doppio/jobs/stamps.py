"""A stamp records the settings and the file contents that a stage's outputs were made from."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from doppio.errors import DoppioError
from doppio.files import appears, read_json, sha256, write_json

FORMAT = 1
STAMPS = ".stamps"


@dataclass(frozen=True)
class Stage:
    """Files go by labels, not paths, so that a moved or copied folder stays up to date."""

    number: int
    name: str
    root: str  # the folder that keeps the stamp
    logs: str  # the folder of the logs, whose names start with the stage's
    settings: dict[str, Any]
    inputs: dict[str, list[str]]  # each label's files or folders
    outputs: dict[str, str]
    outputs_editable: bool = False  # users may write these by hand; that is never overwritten

    def __str__(self) -> str:
        return f"stage {self.number} ({self.name})"


@dataclass(frozen=True)
class Verdict:
    other_settings: list[str]  # each list holds reasons for running the stage
    other_inputs: list[str]
    unfinished: list[str]
    hand_made: list[str]  # paths

    @property
    def reasons(self) -> list[str]:
        return self.other_settings + self.other_inputs + self.unfinished


def stage_seconds(root: Path) -> dict[str, float]:
    """How long each finished stage in a data or experiment folder took, as in {"3-bpe": 4.2}."""
    stamps = {path.stem: read_json(path, FORMAT) for path in root.glob(f"{STAMPS}/*-*.json")}
    return {name: saved["seconds"] for name, saved in sorted(stamps.items()) if "seconds" in saved}


class Stamp:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._path = Path(stage.root, STAMPS, f"{stage.number}-{stage.name}.json")
        self._hashes = _Hashes(Path(stage.root, STAMPS, "hashes.json"))

    @property
    def exists(self) -> bool:
        return self._path.is_file()

    def check(self) -> Verdict:
        """An input that is gone is no change: the corpus may have moved since its import."""
        stage = self._stage
        present = self._hashes.of(stage.outputs)
        if not self.exists:
            hand_made = [stage.outputs[label] for label in present if stage.outputs_editable]
            whole = len(hand_made) == len(stage.outputs)
            return Verdict([], [], [] if whole else ["not run yet"], hand_made)

        saved = read_json(self._path, FORMAT)
        other_settings = [
            f"{key} {saved['settings'].get(key)} -> {value}"
            for key, value in stage.settings.items()
            if saved["settings"].get(key, value) != value
        ]
        inputs = self._input_hashes()
        other_inputs = [
            f"{name} changed" for name in inputs if inputs[name] != saved["inputs"].get(name)
        ]
        if saved["outputs"] is None:
            return Verdict(other_settings, other_inputs, ["it did not finish"], [])
        unfinished = [f"{name} is missing" for name in stage.outputs if name not in present]
        altered = [name for name in present if present[name] != saved["outputs"].get(name)]
        if stage.outputs_editable:
            return Verdict(
                other_settings, other_inputs, unfinished, [stage.outputs[a] for a in altered]
            )
        unfinished += [f"{name} was altered" for name in altered]
        return Verdict(other_settings, other_inputs, unfinished, [])

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Mark the stage unfinished, and finished again only if the block ends well."""
        stage = self._stage
        content = {"settings": stage.settings, "inputs": self._input_hashes()}
        old_stamp = read_json(self._path, FORMAT) if self.exists else None
        old_outputs = self._hashes.of(stage.outputs)
        write_json(self._path, FORMAT, content | {"outputs": None})
        began = time.monotonic()
        try:
            yield
        except DoppioError:
            if self._hashes.of(stage.outputs) == old_outputs:  # then the old stamp is still true
                self._path.unlink()
                if old_stamp:
                    write_json(self._path, FORMAT, old_stamp)
            raise
        for path in stage.outputs.values():
            if not appears(Path(path)):
                raise DoppioError(f"{stage} ended without writing {path}. See {stage.logs}.")
        outputs = self._hashes.of(stage.outputs)
        self.save_hashes()
        seconds = round(time.monotonic() - began, 1)
        write_json(self._path, FORMAT, content | {"outputs": outputs, "seconds": seconds})

    def save_hashes(self) -> None:
        self._hashes.save()

    def _input_hashes(self) -> dict[str, list[Any]]:
        hashes = {
            label: list(self._hashes.of({path: path for path in paths}).values())
            for label, paths in self._stage.inputs.items()
        }
        return {label: found for label, found in hashes.items() if found}


class _Hashes:
    """Content hashes, kept for as long as a file's size and times stay the same."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._changed = False
        self._known: dict[str, list[Any]] = {}
        with contextlib.suppress(OSError, DoppioError):
            self._known = read_json(path, FORMAT)["files"]

    def of(self, paths: Mapping[str, str]) -> dict[str, Any]:
        """The hash of each file that exists; for a folder, those of the files in it."""
        hashes: dict[str, Any] = {}
        for label, name in paths.items():
            path = Path(name)
            if path.is_dir():
                files = (p for p in sorted(path.iterdir()) if not p.name.startswith("."))
                hashes[label] = self.of({file.name: str(file) for file in files})
            elif path.exists():
                hashes[label] = self._of_file(path)
        return hashes

    def save(self) -> None:
        if self._changed:
            with contextlib.suppress(OSError):  # only a cache, and the folder may be read-only
                write_json(self._path, FORMAT, {"files": self._known})

    def _of_file(self, path: Path) -> str:
        stat = path.stat()
        key = os.path.relpath(path, self._path.parent)
        state = [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
        if self._known.get(key, [])[:-1] != state:
            self._known[key] = [*state, sha256(path)]
            self._changed = True
        return str(self._known[key][-1])
