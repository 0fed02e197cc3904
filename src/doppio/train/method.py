"""How gradients change the weights. A recipe's settings say it, or t2t-trainer's hparams."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

from doppio.config.parts import BUILT_IN, find_part
from doppio.config.schema import TrainSettings
from doppio.models.softmax_sample import SoftmaxSample

Rule: TypeAlias = Literal["adam", "sgd", "momentum", "adagrad", "rmsprop", "ftrl"]
Shapes: TypeAlias = Mapping[str, tuple[int, ...]]


@dataclass(frozen=True)
class OptimizerConfig:
    """An update rule and its constants."""

    rule: Rule
    rate: float  # at the peak of the schedule
    beta_1: float = 0.9  # or the momentum
    beta_2: float = 0.98
    epsilon: float = 1e-9
    muon_rate: float = 0.0  # if set, Muon takes the layers' matrices
    muon_weight_decay: float = 0.0
    embedding_decay: float = 0.0  # an update takes `rate` times this share off each table
    weight_noise: float = 0.0  # its deviation at the peak, on the body's weights
    relative: bool = False  # `rate` is a share of each weight's size; see `measure_weights`


@dataclass(frozen=True)
class TrainingMethod:
    """The loss and the optimiser that a training uses."""

    seed: int
    batch_tokens: int  # target tokens in one update, at most
    optimizer: OptimizerConfig
    clip_norm: float
    smoothing: Sequence[float]  # for each task: the share that is spread over all ids
    # If given, an update follows its batch's mean loss times this, for each task. Otherwise every
    # token has the same weight, in a short batch too.
    batch_weights: Sequence[float] | None = None
    # From the weights' shapes, a factor for some: that times the weight is added to its gradient.
    penalties: Callable[[Shapes], Mapping[str, Any]] | None = None
    loss_floors: Sequence[float] = ()  # for each task: taken off the smoothed loss that is reported
    r_drop: float = 0.0
    frozen_rows: Mapping[str, int] = field(default_factory=dict)  # so many first ones, by weight
    softmax_sample: SoftmaxSample | None = None
    own_loss: Callable[..., Any] | None = None  # a plugin's, in place of the cross-entropy

    @classmethod
    def of_recipe(cls, settings: TrainSettings) -> TrainingMethod:
        """Return the method that a recipe's settings describe."""
        optimizing = OptimizerConfig(
            "adam",
            settings.adam_rate,
            embedding_decay=settings.embedding_decay,
            relative=settings.relative_rate,
        )
        if settings.optimizer == "muon":
            optimizing = replace(
                optimizing,
                rate=settings.muon_adam_rate,
                muon_rate=settings.muon_rate,
                muon_weight_decay=settings.muon_weight_decay,
            )
        smoothing = [settings.label_smoothing]
        return cls(
            settings.seed,
            settings.batch_tokens,
            optimizing,
            settings.clip_norm,
            smoothing,
            r_drop=settings.r_drop,
            own_loss=None
            if settings.loss in BUILT_IN["loss"]
            else find_part("loss", settings.loss),
        )
