"""The checkpoints folder: which files are written, kept, and resumed from."""

from __future__ import annotations

import logging
from collections.abc import Callable
from pathlib import Path

from doppio.tensors import Arrays, DamagedFileError, load_tensors, save_tensors
from doppio.train.state import State

log = logging.getLogger(__name__)

_SUFFIX = ".safetensors"


class Checkpoints:
    """`step-N` files follow the step count, and only they are averaged. The other two only
    serve resuming, so the result does not depend on when a run was stopped."""

    def __init__(self, folder: Path, keep: int) -> None:
        self._folder, self._keep = folder, keep

    def save_step(self, arrays: Arrays, state: State) -> None:
        self._save(f"step-{state.step:08d}", arrays, state)
        for name in list(self.steps())[: -self._keep]:
            (self._folder / name).unlink()
        (self._folder / f"resume{_SUFFIX}").unlink(missing_ok=True)

    def save_for_resuming(self, arrays: Arrays, state: State) -> None:
        self._save("resume", arrays, state)

    def save_before_decay(self, arrays: Arrays, state: State) -> None:
        self._save("before-decay", arrays, state)

    def steps(self) -> dict[str, int]:
        """The step of each `step-N` file, oldest first."""
        paths = sorted(self._folder.glob(f"step-*{_SUFFIX}"))
        return {path.name: int(path.stem.removeprefix("step-")) for path in paths}

    def choose(self, outgrown: Callable[[State], bool]) -> str | None:
        """Name the newest checkpoint that is sound and fits the budget; set newer ones aside."""
        paths = self._folder.glob(f"*{_SUFFIX}")
        found = [(state, path) for path in paths if (state := _state_if_sound(path, quick=True))]
        for state, path in sorted(found, key=lambda each: (each[0].step, each[1]), reverse=True):
            if outgrown(state):
                (self._folder / "outgrown").mkdir(exist_ok=True)
                path.replace(self._folder / "outgrown" / path.name)
                log.debug("the budget has grown, so %s moves to outgrown/", path.name)
            elif _state_if_sound(path, quick=False):
                return path.name
        return None

    def load(self, name: str) -> tuple[Arrays, State]:
        arrays, notes = load_tensors(self._folder / name)
        return arrays, State.from_json(notes)

    def _save(self, stem: str, arrays: Arrays, state: State) -> None:
        save_tensors(self._folder / f"{stem}{_SUFFIX}", arrays, state.to_json())


def _state_if_sound(path: Path, quick: bool) -> State | None:
    try:
        return State.from_json(load_tensors(path, notes_only=quick)[1])
    except DamagedFileError:
        aside = path.replace(path.with_suffix(".damaged"))
        log.warning("%s is damaged and is not used; it is now named %s", path, aside.name)
        return None
