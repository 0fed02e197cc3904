"""One use of a t2t command: its model, its problems and its checkpoints."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from doppio.files import sha256
from doppio.layout import ExperimentFolder
from doppio.problem import Feature, Problem
from doppio.schema import BodySettings
from doppio.t2t.encoders import EOS_ID, PAD_ID, ByteEncoder, Encoder
from doppio.t2t.hparams.body import body_settings
from doppio.t2t.hparams.values import HParams
from doppio.t2t.output_folder import (
    RunRecord,
)
from doppio.t2t.problems import OpenProblem
from doppio.t2t.problems.wmt import space_of

if TYPE_CHECKING:
    from doppio.t2t.original_checkpoint import OriginalCheckpoint


@dataclass(frozen=True)
class Run:
    folder: Path
    model: str
    set_name: str
    hparams: HParams
    overridden: list[str]
    problems: list[OpenProblem]  # all of the model's
    asked: list[int]  # those that the command named
    stored: RunRecord | None
    original: OriginalCheckpoint | None
    own_checkpoint: Path | None  # one of Doppio's that was named

    @property
    def experiment(self) -> ExperimentFolder:
        return ExperimentFolder(self.folder)

    @property
    def samples(self) -> bool:
        return self.hparams.meaning("sampling_method", {"argmax": False, "random": True})

    @property
    def longest_input(self) -> int:
        """In ids. Attention's memory grows with the square, so a longer one is cut."""
        return int(max(1024, self.hparams.max_length))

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
        features = [
            *(p.targets for p in self.engine_problems),
            *(p.inputs for p in self.engine_problems),
        ]
        return RunRecord(
            self.hparams.release,
            self.model,
            [each.name for each in self.problems],
            self.set_name,
            self.hparams.values(),
            self.overridden,
            list(dict.fromkeys(f.size for f in features if f)),
            sorted(set(map(sha256, paths))),
        )
