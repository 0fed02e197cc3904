"""Adam, and Muon for the layers' matrices. The tests hold both equal to Keras's.

Keras's own build thousands of small operations, which are slow to trace, and would decide the
names in checkpoints. Here Adam is TensorFlow's fused kernel, and Muon treats all the matrices
of one shape at once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from doppio.backend import Tensor, tf
from doppio.schema import TrainSettings

BETA_1, BETA_2, EPSILON = 0.9, 0.98, 1e-9
MUON_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_NEWTON_SCHULZ_STEPS = 5


class Optimizer:
    def __init__(self, weights: Mapping[str, Any], settings: TrainSettings) -> None:
        self._weights = {name: weight.value for name, weight in weights.items()}
        self._settings = settings
        uses_muon = settings.optimizer == "muon"
        self._adam_rate = settings.muon_adam_rate if uses_muon else settings.adam_rate
        self.peak_rate = settings.muon_rate if uses_muon else settings.adam_rate

        self._by_adam: list[str] = []
        self._by_muon: dict[tuple[int, ...], list[str]] = defaultdict(list)
        self.state = {"updates": tf.Variable(0, dtype=tf.int64)}  # keyed as in checkpoints
        for name, weight in self._weights.items():
            self.state[f"{name}/momentum"] = tf.Variable(tf.zeros_like(weight))
            if uses_muon and name.endswith("/kernel") and len(weight.shape) == 2:
                self._by_muon[tuple(weight.shape)].append(name)
            else:
                self.state[f"{name}/variance"] = tf.Variable(tf.zeros_like(weight))
                self._by_adam.append(name)

    def apply(self, gradients: Mapping[str, Tensor], share: Tensor) -> None:
        """Update the weights, with every rate at `share` of its peak."""
        updates = tf.cast(self.state["updates"].assign_add(1), tf.float32)
        constants = {
            "beta1_power": BETA_1**updates,
            "beta2_power": BETA_2**updates,
            "lr": share * self._adam_rate,
            "beta1": tf.constant(BETA_1),
            "beta2": tf.constant(BETA_2),
            "epsilon": tf.constant(EPSILON),
        }
        for name in self._by_adam:
            tf.raw_ops.ResourceApplyAdam(
                var=self._weights[name].handle,
                m=self.state[f"{name}/momentum"].handle,
                v=self.state[f"{name}/variance"].handle,
                grad=gradients[name],
                **constants,
            )
        for (inputs, outputs), names in self._by_muon.items():
            rate = share * self._settings.muon_rate
            gradient = tf.stack([gradients[name] for name in names])
            momenta = [self.state[f"{name}/momentum"] for name in names]
            weights = [self._weights[name] for name in names]
            momentum = MUON_MOMENTUM * tf.stack(momenta) + gradient
            direction = _orthogonalize(gradient + MUON_MOMENTUM * momentum)  # Nesterov
            decayed = tf.stack(weights) * (1 - rate * self._settings.muon_weight_decay)
            moved = decayed - rate * max(1.0, outputs / inputs) ** 0.5 * direction
            for variables, values in ((momenta, momentum), (weights, moved)):
                for variable, value in zip(variables, tf.unstack(values), strict=True):
                    tf.raw_ops.AssignVariableOp(resource=variable.handle, value=value)


def _orthogonalize(x: Tensor) -> Tensor:
    """[matrices, rows, columns]: push each matrix's singular values towards 1."""
    tall = x.shape[1] > x.shape[2]  # the Gram matrix is taken on the shorter side
    a, b, c = _NEWTON_SCHULZ
    diagonal = a * tf.eye(min(x.shape[1:]))
    x *= 1 / (tf.sqrt(tf.reduce_sum(tf.square(x), [1, 2], keepdims=True)) + 1e-7)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = tf.matmul(x, x, transpose_a=tall, transpose_b=not tall)
        factor = diagonal + b * gram + c * (gram @ gram)
        x = x @ factor if tall else factor @ x
    return x
