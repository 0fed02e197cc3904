"""Joins a body to the modalities that its problems name."""

from __future__ import annotations

import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from doppio.backend import Tensor, keras, tf
from doppio.errors import DoppioError
from doppio.models.body import Body, Cache, Memory
from doppio.models.context import Context
from doppio.models.initializers import redraw
from doppio.problem import Feature, Problem
from doppio.registry import MODALITIES, find_body, refuse_unfit_inputs
from doppio.schema import BodySettings


@dataclass(frozen=True)
class Task:
    """One of a model's problems, with the modalities that read and write it."""

    problem: Problem
    inputs: Any
    targets: Any


class SequenceModel(keras.Model):  # type: ignore[misc]
    """Several problems share the body, and modalities of one kind and size. `task` picks one."""

    def __init__(
        self,
        problems: Problem | Sequence[Problem],
        settings: BodySettings,
        precision: str = "float32",
        name: str = "model",
    ) -> None:
        super().__init__(name=name, autocast=False)
        self.settings, self._precision = settings, precision
        problems = [problems] if isinstance(problems, Problem) else problems
        made: dict[tuple[str, Feature], Any] = {}

        def modality(feature: Feature, role: str) -> Any:
            if (role, feature) not in made:
                earlier = sum(each == role for each, _ in made)
                made[role, feature] = pkgutil.resolve_name(MODALITIES[feature.modality])(
                    feature, settings, role, f"{role}_{earlier + 1}" if earlier else role
                )
            return made[role, feature]

        targets = [modality(problem.targets, "targets") for problem in problems]
        tasks = []
        for problem, target in zip(problems, targets, strict=True):
            tied = settings.tie_embeddings and problem.shared_vocabulary
            inputs = problem.inputs and modality(problem.inputs, "targets" if tied else "inputs")
            tasks.append(Task(problem, inputs, target))
        self.tasks, self._modalities = tuple(tasks), list(made.values())
        self.body = _make_body(problems, settings)
        self.build()

    @property
    def problem(self) -> Problem:
        return self.tasks[0].problem

    def build(self, input_shape: Any = None) -> None:
        if self.built:
            return
        for layer in self.layers:
            layer.build(None)
        kernels = [weight for weight in self.body.weights if weight.name.endswith("kernel")]
        has_use = self.body.starts_from_target_space or any(task.inputs for task in self.tasks)
        if self.settings.target_spaces and has_use:
            shape = self.settings.target_spaces, self.settings.width
            self.target_spaces = self.add_weight(shape, "glorot_uniform", name="target_spaces")
            kernels.append(self.target_spaces)
        redraw(kernels, self.body.joint_kernels(), self.settings)

    def add_task(self, inputs_of: int, targets_of: int) -> int:
        """Read as one problem does and write as another. Return the new task's number."""
        reading, writing = self.tasks[inputs_of], self.tasks[targets_of]
        problem = replace(writing.problem, inputs=reading.problem.inputs)
        self.tasks = (*self.tasks, Task(problem, reading.inputs, writing.targets))
        return len(self.tasks) - 1

    def call(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        return self.logits(*batch, Context())

    def logits(self, inputs: Tensor, targets: Tensor, context: Context, task: int = 0) -> Tensor:
        """Of each target, given those before it: [batch, length, vocabulary]."""
        return self.tasks[task].targets.logits(self._states(inputs, targets, context, task))

    def summed_loss(
        self,
        inputs: Tensor,
        targets: Tensor,
        smoothing: float,
        context: Context,
        fixed_shapes: bool,
        task: int = 0,
    ) -> tuple[Tensor, Tensor]:
        """The loss to train on, and the plain cross-entropy, over the real target tokens."""
        context.fixed_shapes = fixed_shapes
        states = self._states(inputs, targets, context, task)
        smoothed, plain = self.tasks[task].targets.loss(states, targets, smoothing, fixed_shapes)
        if context.losses:
            tokens = tf.math.count_nonzero(self.tasks[task].targets.mask(targets), dtype=tf.float32)
            smoothed += tokens * tf.add_n(context.losses)
        return smoothed, plain

    def start(self, inputs: Tensor, beam: Tensor, task: int = 0) -> tuple[Memory, Cache]:
        previous = tf.zeros([tf.shape(inputs)[0], beam, self.settings.width], self._precision)
        memory, cache = self.body.start(self._encode(inputs, Context(), task), previous)
        return memory, cache

    def step(
        self, memory: Memory, cache: Cache, last_ids: Tensor, position: Tensor, task: int = 0
    ) -> tuple[Tensor, Cache]:
        """last_ids: [batch, beam], ignored at position 0 -> logits [batch, beam, vocabulary]."""
        modality = self.tasks[task].targets
        previous = modality.embed(last_ids, self._precision)
        previous = tf.where(position > 0, previous, self._first_previous(task))
        states, cache = self.body.step(memory, cache, previous, position)
        return modality.logits(states), cache

    def _encode(self, inputs: Tensor, context: Context, task: int) -> Memory:
        modality = self.tasks[task].inputs
        if modality is None:
            return {}
        embedded = modality.embed(inputs, self._precision)
        if self.settings.target_spaces and not self.body.starts_from_target_space:
            embedded += self._target_space(task)
        return self.body.encode(embedded, modality.mask(inputs), context)

    def _states(self, inputs: Tensor, targets: Tensor, context: Context, task: int) -> Tensor:
        modality = self.tasks[task].targets
        embedded = modality.embed(targets[:, :-1], self._precision)
        shape = [tf.shape(targets)[0], 1, self.settings.width]
        first = tf.broadcast_to(self._first_previous(task), shape)
        context.target_mask = modality.mask(targets)
        memory = self._encode(inputs, context, task)
        return self.body.decode(memory, tf.concat([first, embedded], 1), context)

    def _first_previous(self, task: int) -> Tensor:
        """[width]: what the first position reads, so that no vocabulary needs a start symbol."""
        if self.settings.target_spaces and self.body.starts_from_target_space:
            return self._target_space(task)
        return tf.zeros([self.settings.width], self._precision)

    def _target_space(self, task: int) -> Tensor:
        row = tf.gather(self.target_spaces, self.tasks[task].problem.target_space)
        return tf.cast(row, self._precision)

    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: tuple(weight.shape) for name, weight in self.named_weights().items()}

    def named_weights(self) -> dict[str, Any]:
        """These names are the keys in checkpoints and model folders."""
        named = {weight.path: weight for weight in self.weights}
        if len(named) < len(self.weights):
            raise DoppioError(
                f"two weights of the model {self.settings.model} have one name, and only one "
                "could be saved. Give each of its layers a name of its own."
            )
        return named


def _make_body(problems: Sequence[Problem], settings: BodySettings) -> Body:
    kind: type[Body] = find_body(settings.model).load()
    for problem in problems:
        refuse_unfit_inputs(settings.model, problem.inputs is not None)
    if (space := max(p.target_space for p in problems)) >= settings.target_spaces > 0:
        raise DoppioError(f"target space {space} is past the model's {settings.target_spaces}.")
    has_inputs = any(problem.inputs for problem in problems)
    return kind(settings, "body") if has_inputs else kind.without_inputs(settings, "body")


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
