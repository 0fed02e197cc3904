"""Joins a body to the modalities that a problem names."""

from __future__ import annotations

import pkgutil
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from doppio.backend import Tensor, keras, tf
from doppio.errors import DoppioError
from doppio.models.body import Body, Cache, Memory
from doppio.models.dropout import Dropout
from doppio.problem import Feature, Problem
from doppio.registry import BODIES, MODALITIES
from doppio.schema import BodySettings


class SequenceModel(keras.Model):  # type: ignore[misc]
    def __init__(
        self, problem: Problem, settings: BodySettings, precision: str = "float32"
    ) -> None:
        super().__init__(name="model", autocast=False)
        self.problem, self._width, self._precision = problem, settings.width, precision

        def modality(feature: Feature, own_output_table: bool, name: str) -> Any:
            kind = pkgutil.resolve_name(MODALITIES[feature.modality])
            return kind(feature, settings.width, own_output_table, name)

        self.target_modality = modality(problem.targets, not settings.tie_embeddings, "targets")
        if settings.tie_embeddings and problem.shared_vocabulary:
            self.input_modality = self.target_modality
        else:
            self.input_modality = modality(problem.inputs, False, "inputs")
        self.body: Body = pkgutil.resolve_name(BODIES[settings.model].implementation)(
            settings, "body"
        )
        self.build()

    def build(self, input_shape: Any = None) -> None:
        for layer in self.layers:
            layer.build(None)

    def call(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        """(inputs, targets) -> the logits of each target given those before it."""
        return self.target_modality.logits(self._states(*batch, Dropout()))

    def summed_loss(
        self,
        inputs: Tensor,
        targets: Tensor,
        smoothing: float,
        dropout: Dropout,
        fixed_shapes: bool,
    ) -> tuple[Tensor, Tensor]:
        """The loss to train on, and the plain cross-entropy, over the real target tokens."""
        states = self._states(inputs, targets, dropout)
        smoothed, plain = self.target_modality.loss(states, targets, smoothing, fixed_shapes)
        return smoothed, plain

    def start(self, inputs: Tensor, beam: Tensor) -> tuple[Memory, Cache]:
        previous = tf.zeros([tf.shape(inputs)[0], beam, self._width], self._precision)
        memory, cache = self.body.start(self._encode(inputs, Dropout()), previous)
        return memory, cache

    def step(
        self, memory: Memory, cache: Cache, last_ids: Tensor, position: Tensor
    ) -> tuple[Tensor, Cache]:
        """last_ids: [batch, beam], ignored at position 0 -> logits [batch, beam, vocabulary]."""
        previous = self.target_modality.embed(last_ids, self._precision)
        previous *= tf.cast(position > 0, previous.dtype)
        states, cache = self.body.step(memory, cache, previous, position)
        return self.target_modality.logits(states), cache

    def _encode(self, inputs: Tensor, dropout: Dropout) -> Memory:
        embedded = self.input_modality.embed(inputs, self._precision)
        return self.body.encode(embedded, self.input_modality.mask(inputs), dropout)

    def _states(self, inputs: Tensor, targets: Tensor, dropout: Dropout) -> Tensor:
        # The first position reads zeros, so no vocabulary needs a start symbol.
        embedded = self.target_modality.embed(targets[:, :-1], self._precision)
        previous = tf.pad(embedded, [[0, 0], [1, 0], [0, 0]])
        return self.body.decode(self._encode(inputs, dropout), previous, dropout)

    def named_weights(self) -> dict[str, Any]:
        """These names are the keys in checkpoints and model folders."""
        return {weight.path: weight for weight in self.weights}


def assign_all(
    variables: Mapping[str, Any], saved: Mapping[str, NDArray[Any]], origin: str
) -> None:
    for name in sorted(variables.keys() | saved.keys()):
        have, found = (tuple(s[name].shape) if name in s else None for s in (variables, saved))
        if have != found:
            raise DoppioError(
                f"{origin} does not fit its settings: {name} has shape {found}, and the model "
                f"needs {have}. Restore the folder's files from one and the same run."
            )
        variables[name].assign(saved[name])
