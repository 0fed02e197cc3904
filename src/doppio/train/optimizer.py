"""The update rules, and Muon for the layers' matrices. The tests hold them equal to Keras's.

Keras's own build thousands of small operations, which are slow to trace, and would decide the
names in checkpoints. Here each rule is TensorFlow's fused kernel, and Muon treats all the
matrices of one shape at once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from doppio.runtime.backend import Tensor, tf
from doppio.train.method import OptimizerConfig, Rule

MUON_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_NEWTON_SCHULZ_STEPS = 5
_LEAST_SIZE = 1e-3  # Adafactor's, so that a weight that starts at zero can leave it
_ADDED_ROWS_RATE = 10.0  # times the others': they start from nothing, and are rarely seen
_NOISE_STREAM = 1 << 62  # apart from dropout's seeds
# What each rule keeps for a weight, and its first value, which is TensorFlow 1's.
_SLOTS: dict[Rule, dict[str, float]] = {
    "adam": {"momentum": 0.0, "variance": 0.0},
    "sgd": {},
    "momentum": {"momentum": 0.0},
    "adagrad": {"variance": 0.1},
    "rmsprop": {"variance": 1.0, "momentum": 0.0},
    "ftrl": {"variance": 0.1, "linear": 0.0},
}


class Optimizer:
    """Updates named weights by one rule, and the layers' matrices by Muon if that has a rate.

    Muon takes the weights of two dimensions that are called `kernel`. `state` holds all that a
    checkpoint must keep. A weight in `frozen_rows` has gradients and slots only for its later rows.
    Muon's work comes in stacks that `cores` can share.
    """

    def __init__(
        self,
        weights: Mapping[str, Any],
        settings: OptimizerConfig,
        seed: int = 0,
        precision: str = "float32",
        frozen_rows: Mapping[str, int] | None = None,
        cores: int = 1,
    ) -> None:
        # Muon's direction is rough by design, so bfloat16 will do. float16 would underflow.
        self._muon_dtype = tf.bfloat16 if precision == "bfloat16" else tf.float32
        self._frozen_rows = frozen = frozen_rows or {}
        self._weights = {
            name: weight.value
            for name, weight in weights.items()
            if name not in frozen or frozen[name] < weight.shape[0]
        }
        self.shapes = {name: tuple(weight.shape) for name, weight in self._weights.items()}
        self._changes = {}  # a kernel takes a whole variable, so it moves these from zero
        for name in frozen.keys() & self._weights.keys():
            rows, *others = self.shapes[name]
            self.shapes[name] = (rows - frozen[name], *others)
            self._changes[name] = tf.Variable(tf.zeros(self.shapes[name]))
        self._settings, self._seed, self._cores = settings, seed, cores
        self.peak_rate = settings.muon_rate or settings.rate

        self._by_rule: list[str] = []
        self._by_muon: dict[tuple[int, ...], list[str]] = defaultdict(list)
        self.state = {"updates": tf.Variable(0, dtype=tf.int64)}  # keyed as in checkpoints
        for name, weight in self._weights.items():
            if settings.muon_rate and name.endswith("/kernel") and len(weight.shape) == 2:
                self._by_muon[tuple(weight.shape)].append(name)
                slots = {"momentum": 0.0}
            else:
                self._by_rule.append(name)
                slots = _SLOTS[settings.rule]
                if settings.relative:
                    self.state[f"{name}/size"] = tf.Variable(1.0)
            for slot, first in slots.items():
                self.state[f"{name}/{slot}"] = tf.Variable(tf.fill(self.shapes[name], first))

    def measure_weights(self) -> None:
        """Note each weight's root mean square, which scales its rate if rates are relative.

        Call this once the first weights are set. One rate then suits every tensor, although T5's
        embeddings are some 500 times as large as its queries' matrices.
        """
        for name in self._by_rule if self._settings.relative else ():
            size = tf.sqrt(tf.reduce_mean(tf.square(self._weights[name])))
            self.state[f"{name}/size"].assign(tf.maximum(size, _LEAST_SIZE))

    def apply(self, gradients: Mapping[str, Tensor], share: Tensor) -> None:
        """Update the weights, with every rate at `share` of its peak."""
        updates = self.state["updates"].assign_add(1)
        rate = share * self._settings.rate
        kernel, rate_name, arguments = self._kernel(tf.cast(updates, tf.float32))
        if self._settings.rule == "ftrl":
            rate = tf.maximum(rate, 1e-20)  # it divides by this
        for name in self._by_rule:
            slots = (self.state[f"{name}/{slot}"].handle for slot in _SLOTS[self._settings.rule])
            own_rate = rate * self.state[f"{name}/size"] if self._settings.relative else rate
            moved = self._changes.get(name, self._weights[name])
            if self._settings.embedding_decay and name.endswith("embedding"):  # as in AdamW
                decayed = moved * (1 - rate * self._settings.embedding_decay)
                tf.raw_ops.AssignVariableOp(resource=moved.handle, value=decayed)
            tensors = (moved.handle, own_rate, gradients[name], *slots)
            kernel(**dict(zip(("var", rate_name, *arguments), tensors, strict=True)))
            if name in self._changes:
                self._move_added_rows(name)
        self._apply_muon(gradients, share)
        if self._settings.weight_noise:
            self._add_noise(share * self._settings.weight_noise, updates)

    def _move_added_rows(self, name: str) -> None:
        """Add to a weight's last rows the change that the rule has made for them."""
        weight, change, first = self._weights[name], self._changes[name], self._frozen_rows[name]
        table = tf.convert_to_tensor(weight)
        moved = tf.concat([table[:first], table[first:] + _ADDED_ROWS_RATE * change], 0)
        tf.raw_ops.AssignVariableOp(resource=weight.handle, value=moved)
        tf.raw_ops.AssignVariableOp(resource=change.handle, value=tf.zeros(self.shapes[name]))

    def _kernel(self, updates: Tensor) -> tuple[Callable[..., Any], str, list[str]]:
        """Return the rule's operation, its name for the rate, and those for gradient and _SLOTS."""
        ops, rule = tf.raw_ops, self._settings.rule
        beta_1, beta_2 = self._settings.beta_1, self._settings.beta_2
        if rule == "adam":
            powers = {"beta1_power": beta_1**updates, "beta2_power": beta_2**updates}
            given = {"beta1": beta_1, "beta2": beta_2, "epsilon": self._settings.epsilon}
            constants = {key: tf.constant(value, tf.float32) for key, value in given.items()}
            adam = partial(ops.ResourceApplyAdam, **powers, **constants)
            return adam, "lr", ["grad", "m", "v"]
        if rule == "sgd":
            return ops.ResourceApplyGradientDescent, "alpha", ["delta"]
        if rule == "momentum":
            return partial(ops.ResourceApplyMomentum, momentum=beta_1), "lr", ["grad", "accum"]
        if rule == "adagrad":
            return ops.ResourceApplyAdagrad, "lr", ["grad", "accum"]
        if rule == "rmsprop":
            rmsprop = partial(ops.ResourceApplyRMSProp, rho=0.9, momentum=0.0, epsilon=1e-10)
            return rmsprop, "lr", ["grad", "ms", "mom"]
        ftrl = partial(ops.ResourceApplyFtrl, l1=0.0, l2=0.0, lr_power=-0.5)
        return ftrl, "lr", ["grad", "accum", "linear"]

    def _add_noise(self, deviation: Tensor, updates: Tensor) -> None:
        """Add noise to the body's weights, as a function of the seed and the update's number."""
        for index, (name, weight) in enumerate(self._weights.items()):
            if "/body/" in name:
                stream = tf.constant(_NOISE_STREAM + (index << 32) + self._seed, tf.int64)
                noise = tf.random.stateless_truncated_normal(weight.shape, [stream, updates])
                tf.raw_ops.AssignAddVariableOp(resource=weight.handle, value=deviation * noise)

    def _muon_stacks(self) -> Iterator[tuple[tuple[int, ...], list[str]]]:
        """Yield each stack's shape and weights. Every core gets a part of each shape."""
        for shape, names in self._by_muon.items():
            for core in range(min(self._cores, len(names))):
                yield shape, names[core :: self._cores]

    def _apply_muon(self, gradients: Mapping[str, Tensor], share: Tensor) -> None:
        """Update the matrices by Muon, those of one shape as a stack."""
        for (inputs, outputs), names in self._muon_stacks():
            rate = share * self._settings.muon_rate
            gradient = tf.stack([gradients[name] for name in names])
            momenta = [self.state[f"{name}/momentum"] for name in names]
            weights = [self._weights[name] for name in names]
            momentum = MUON_MOMENTUM * tf.stack(momenta) + gradient  # used in Nesterov's way
            direction = _orthogonalize(gradient + MUON_MOMENTUM * momentum, self._muon_dtype)
            decayed = tf.stack(weights) * (1 - rate * self._settings.muon_weight_decay)
            moved = decayed - rate * max(1.0, outputs / inputs) ** 0.5 * direction
            for variables, values in ((momenta, momentum), (weights, moved)):
                for variable, value in zip(variables, tf.unstack(values), strict=True):
                    tf.raw_ops.AssignVariableOp(resource=variable.handle, value=value)


def _orthogonalize(x: Tensor, dtype: Any) -> Tensor:
    """Push the singular values of each of x's [matrices, rows, columns] towards 1."""
    tall = x.shape[1] > x.shape[2]  # the Gram matrix is taken on the shorter side
    # Each step multiplies by a + b G + c G^2. With x scaled by the fourth root of c, and the square
    # completed, that takes two passes over memory in place of four.
    a, b, c = _NEWTON_SCHULZ
    inner, outer = b / (2 * c**0.5), a - b**2 / (4 * c)
    x *= c**0.25 / (tf.sqrt(tf.reduce_sum(tf.square(x), [1, 2], keepdims=True)) + 1e-7)
    x = tf.cast(x, dtype)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        root = _plus_identity(tf.matmul(x, x, transpose_a=tall, transpose_b=not tall), inner)
        factor = _plus_identity(root @ root, outer)
        x = x @ factor if tall else factor @ x
    return tf.cast(x, tf.float32) * c**-0.25


def _plus_identity(matrices: Tensor, times: float) -> Tensor:
    """Add `times` to each diagonal. A CPU is slow at adding whole matrices in bfloat16."""
    return tf.linalg.set_diag(matrices, tf.linalg.diag_part(matrices) + times)
