"""The traced functions that update a model and measure it."""

from __future__ import annotations

from collections.abc import Iterable

from doppio.backend import Tensor, tf
from doppio.models.dropout import Dropout
from doppio.models.model import SequenceModel
from doppio.records.batches import Batch
from doppio.schema import TrainSettings
from doppio.train.device import Device
from doppio.train.optimizer import Optimizer

_IDS = tf.TensorSpec([None, None], tf.int32)
_SEED, _NUMBER = tf.TensorSpec([2], tf.int64), tf.TensorSpec([], tf.float32)


class Stepper:
    """Each function is traced once for all shapes. XLA then compiles once per shape."""

    def __init__(self, model: SequenceModel, settings: TrainSettings, device: Device) -> None:
        self._model, self._settings, self._xla = model, settings, device.xla
        self._weights = model.named_weights()
        self.optimizer = Optimizer(self._weights, settings)
        self._gradients = self._loss_and_gradients
        if device.xla:
            self._gradients = tf.function(self._gradients, jit_compile=True, autograph=False)
        self.traced_update = tf.function(
            self._update, input_signature=[_IDS, _IDS, _SEED, _NUMBER, _NUMBER], autograph=False
        )
        self._traced_loss = tf.function(
            self._plain_loss, input_signature=[_IDS, _IDS], jit_compile=self._xla, autograph=False
        )

    def update(self, batch: Batch, step: int, share: float, loss_scale: float) -> float | None:
        """Return the summed cross-entropy; or None, with no change, if a gradient is not finite."""
        seed = tf.constant([self._settings.seed, step], tf.int64)
        loss, finite = self.traced_update(batch.inputs, batch.targets, seed, share, loss_scale)
        return float(loss) if finite else None

    def cross_entropy(self, batches: Iterable[Batch]) -> float:
        """Per target token, in nats, with no dropout or smoothing."""
        loss = tokens = 0.0
        for batch in batches:
            loss += float(self._traced_loss(batch.inputs, batch.targets))
            tokens += batch.tokens
        return loss / tokens

    def _plain_loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        return self._model.summed_loss(inputs, targets, 0.0, Dropout(), self._xla)[1]

    def _loss_and_gradients(
        self, inputs: Tensor, targets: Tensor, seed: Tensor, loss_scale: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        with tf.GradientTape() as tape:
            smoothed, plain = self._model.summed_loss(
                inputs, targets, self._settings.label_smoothing, Dropout(seed), self._xla
            )
            # A fixed divisor gives every token the same weight, in a short batch too.
            objective = smoothed * (loss_scale / self._settings.batch_tokens)
        gradients = tape.gradient(objective, list(self._weights.values()))
        return plain, [tf.convert_to_tensor(gradient) for gradient in gradients]

    def _update(
        self, inputs: Tensor, targets: Tensor, seed: Tensor, share: Tensor, loss_scale: Tensor
    ) -> tuple[Tensor, Tensor]:
        loss, gradients = self._gradients(inputs, targets, seed, loss_scale)
        norm = tf.linalg.global_norm(gradients) / loss_scale
        finite = tf.math.is_finite(loss + norm)
        factor = 1 / loss_scale
        if self._settings.clip_norm:
            factor /= tf.maximum(1.0, norm / self._settings.clip_norm)

        def apply() -> None:
            scaled = (gradient * factor for gradient in gradients)
            self.optimizer.apply(dict(zip(self._weights, scaled, strict=True)), share)

        tf.cond(finite, apply, lambda: None)
        return loss, finite
