"""Settles what a command's flags and its `--output_dir` together mean."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from doppio.errors import DoppioError
from doppio.files import sha256
from doppio.layout import ExperimentFolder
from doppio.problem import Feature, Problem
from doppio.schema import BodySettings
from doppio.t2t.encoders import EOS_ID, PAD_ID, ByteEncoder, Encoder
from doppio.t2t.hparams.body import body_settings, unread
from doppio.t2t.hparams.sets import hparams_set, releases_of
from doppio.t2t.hparams.values import HParams, Release, assignments
from doppio.t2t.output_folder import (
    RECORD,
    RunRecord,
    newest_original,
    original_hparams,
    original_prefix,
)
from doppio.t2t.problems import OpenProblem, open_problem
from doppio.t2t.problems.wmt import space_of

if TYPE_CHECKING:
    from doppio.t2t.original_checkpoint import OriginalCheckpoint

log = logging.getLogger(__name__)

_SHAPE_NOTHING = ("dropout", "initializer", "initializer_gain")  # as the ends of settings' names


@dataclass(frozen=True)
class Request:
    """As typed. What is empty is taken from the folder, where it says."""

    data_dir: Path
    output_dir: Path
    problems: str
    model: str
    hparams_set: str
    hparams: str = ""
    release: Release | None = None
    checkpoint: Path | None = None


@dataclass(frozen=True)
class Run:
    folder: Path
    model: str
    set_name: str
    hparams: HParams
    problems: list[OpenProblem]  # all of the model's
    asked: list[int]  # those that the command named
    stored: RunRecord | None
    original: OriginalCheckpoint | None
    own_checkpoint: Path | None  # one of Doppio's that was named

    @property
    def experiment(self) -> ExperimentFolder:
        return ExperimentFolder(self.folder)

    @cached_property
    def body(self) -> BodySettings:
        return body_settings(self.model, self.hparams)

    @cached_property
    def engine_problems(self) -> list[Problem]:
        def feature(encoder: Encoder) -> Feature:
            return Feature("symbol", len(encoder), PAD_ID, EOS_ID)

        problems = []
        for each in self.problems:
            targets = feature(each.target_encoder)
            inputs = None if each.input_encoder is None else feature(each.input_encoder)
            shared = inputs == targets or len(self.problems) > 1  # the original goes by the size
            problems.append(Problem(inputs, targets, shared, self._target_space(each)))
        return problems

    def _target_space(self, problem: OpenProblem) -> int:
        """It follows the model's release, however the problem's name is spelt."""
        if self.hparams.release == "1.15" and len(self.problems) == 1:
            is_renumbered = problem.release == "1.0" and not problem.name.startswith("algorithmic")
            return 0 if is_renumbered else problem.target_space
        by_bytes = isinstance(problem.target_encoder, ByteEncoder)
        return problem.target_space or space_of(problem.target_language, by_bytes)

    @cached_property
    def record(self) -> RunRecord:
        paths = [path for each in self.problems for path in each.vocabulary_paths.values()]
        return RunRecord(
            self.hparams.release,
            self.model,
            [each.name for each in self.problems],
            self.set_name,
            self.hparams.values(),
            sorted(set(map(sha256, paths))),
        )


def settle(request: Request, trains: bool) -> Run:
    folder, own, prefix = _find_checkpoints(request)
    stored = RunRecord.load(folder)
    if stored is None and ExperimentFolder(folder).has_checkpoints:
        raise DoppioError(
            f"{folder} has checkpoints of Doppio's but no {RECORD}. If run.sh made them, use "
            "`doppio translate`, or another --output_dir; otherwise restore that file."
        )
    names = [name for name in request.problems.split("-") if name] or (stored and stored.problems)
    model = request.model or (stored and stored.model)
    set_name = request.hparams_set or (stored and stored.hparams_set)
    if not (names and model and set_name):
        flag = "problem" if not names else "model" if not model else "hparams_set"
        raise DoppioError(f"--{flag} is missing. `t2t-trainer --registry_help` lists the choices.")
    if len(set(names)) < len(names):
        raise DoppioError(f"--problems names one twice: {request.problems}. Keep one.")
    every = stored.problems if stored and not trains and {*names} <= {*stored.problems} else names
    problems = [open_problem(name, request.data_dir) for name in every]
    releases_of(set_name)  # so that a wrong name is reported before TensorFlow's slow start

    original = None
    if prefix:
        from doppio.t2t.original_checkpoint import OriginalCheckpoint

        original = OriginalCheckpoint(prefix)
    known = stored.release if stored else original.release if original else None
    hparams = hparams_set(set_name, _release(request, set_name, known, problems[0]))
    if stored and stored.hparams_set == set_name:
        _apply(stored.hparams, hparams, folder / RECORD)
    elif original:
        _apply(original_hparams(folder), hparams, folder / "hparams.json")
    hparams.override(request.hparams)
    asked = [every.index(name) for name in names]
    run = Run(folder, model, set_name, hparams, problems, asked, stored, original, own)
    _refuse_other_model(run)
    if idle := sorted(unread(model, hparams) & assignments(request.hparams, "--hparams").keys()):
        log.warning("--hparams: %s has no effect on this %s.", ", ".join(idle), model)
    return run


def changed_hparams(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [
        f"{key} {old.get(key)} -> {value}" for key, value in new.items() if old.get(key) != value
    ]


def _find_checkpoints(request: Request) -> tuple[Path, Path | None, Path | None]:
    """The folder that describes the model, a named checkpoint of Doppio's, and the original's."""
    named = request.checkpoint
    if named is None or named.is_dir():
        folder = named or request.output_dir
        return folder, None, newest_original(folder)
    if named.suffix == ".safetensors":
        if not named.is_file():
            raise DoppioError(f"there is no checkpoint {named}. Check the path.")
        return named.absolute().parent.parent, named, None
    prefix = original_prefix(named)
    is_described = (prefix.parent / "hparams.json").is_file()
    return prefix.parent if is_described else request.output_dir, None, prefix


def _release(
    request: Request, set_name: str, known: Release | None, problem: OpenProblem
) -> Release:
    """The two releases give one name to different networks."""
    if known and request.release not in (None, known):
        raise DoppioError(
            f"--t2t_release is {request.release}, and the checkpoint is of release {known}. "
            "Leave the flag out, or use another --output_dir."
        )
    if given := known or request.release:
        return given
    names = assignments(request.hparams, "--hparams")
    having = releases_of(set_name)
    fitting = [
        r for r in having if all(name in hparams_set(set_name, r) for name in names)
    ] or having
    release = problem.release if problem.release in fitting else fitting[0]
    if len(fitting) > 1:
        log.info(
            "%s is release %s's, going by the problem's name; --t2t_release chooses the other",
            *(set_name, release),
        )
    return release


def _apply(saved: Mapping[str, Any], hparams: HParams, origin: Path) -> None:
    """The original saves more than hparams there, such as paths."""
    for name, value in saved.items():
        if name in hparams and value is not None:
            try:
                setattr(hparams, name, value)
            except DoppioError as error:
                raise DoppioError(f"{origin}: {error}") from None


def _refuse_other_model(run: Run) -> None:
    def shaping(body: BodySettings) -> dict[str, Any]:
        return {k: v for k, v in body.model_dump().items() if not k.endswith(_SHAPE_NOTHING)}

    stored, body = run.stored, run.body
    if stored is None:
        return
    changes = [f"model {stored.model} -> {run.model}"] if stored.model != run.model else []
    if not changes and shaping(body) != shaping(
        body_settings(stored.model, HParams(stored.release, stored.hparams))
    ):
        changes = changed_hparams(stored.hparams, run.hparams.values())
    if not {*run.record.vocabularies} <= {*stored.vocabularies}:
        changes.append("another vocabulary file")
    if changes:
        raise DoppioError(
            f"{run.folder} holds another model than the flags describe ({'; '.join(changes)}). "
            "Go back to the old values, or use another --output_dir."
        )
