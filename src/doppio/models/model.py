"""Joins a body to the modalities that its problems name."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from doppio.config.bodies.transformer import decoder_start_id
from doppio.config.plugins import blaming_user_code
from doppio.config.problem import Feature, ProblemSpec
from doppio.config.registry import find_body, load_modality, refuse_unfit_inputs, with_modalities
from doppio.config.schema import BodySettings, ModalitySettings
from doppio.errors import DoppioError
from doppio.models.body import Body, Cache, IOShape, Memory
from doppio.models.context import ForwardContext
from doppio.models.conv_steps import flattened
from doppio.models.initializers import redraw
from doppio.models.layers import Layer
from doppio.models.modalities.base import ModalityPlace
from doppio.models.modalities.symbols import Symbols
from doppio.runtime.backend import Tensor, keras, tf

OwnLoss = Callable[[Tensor, Tensor, float], Tensor]  # of logits, labels and the label smoothing


@dataclass(frozen=True)
class ProblemModalities:
    """One of a model's problems, with the modalities that read and write it."""

    problem: ProblemSpec
    inputs: Any
    targets: Any


class SequenceModel(keras.Model):  # type: ignore[misc]
    """A body between the modalities of one or more problems.

    The problems are the model's tasks, and a method's `task` is the index of one. They share the
    body, and modalities of one kind and size. Inputs and targets are padded tables,
    [batch, length, *shape].
    """

    def __init__(
        self,
        problems: ProblemSpec | Sequence[ProblemSpec],
        settings: BodySettings,
        precision: str = "float32",
        name: str = "model",
        modalities: ModalitySettings | None = None,
    ) -> None:
        super().__init__(name=name, autocast=False)
        self.settings, self._precision = settings, precision
        options = modalities or ModalitySettings()
        problems = with_modalities(
            [problems] if isinstance(problems, ProblemSpec) else problems, options
        )
        body_class: type[Body] = find_body(settings.model).load()
        self._io_shape = io_shape = _io_shape_of(problems, body_class, settings)
        sizes = [each.targets.size for each in problems if not each.targets.single]
        self._start_id = decoder_start_id(settings, min(sizes)) if sizes else None
        made: dict[tuple[str, Feature, str], Any] = {}

        def modality(feature: Feature, role: str, owner: str) -> Any:
            if (role, feature, owner) not in made:
                earlier = sum(each == role for each, *_ in made)
                width = io_shape.input_width if role == "inputs" else io_shape.output_width
                made[role, feature, owner] = load_modality(feature, role)(
                    feature,
                    ModalityPlace(role, width, settings, options),
                    f"{role}_{earlier + 1}" if earlier else role,
                )
            return made[role, feature, owner]

        targets = [modality(problem.targets, "targets", problem.name) for problem in problems]
        of_problems = []
        for problem, target in zip(problems, targets, strict=True):
            tied = settings.tie_embeddings and problem.shared_vocabulary
            role = "targets" if tied else "inputs"
            inputs = modality(problem.inputs, role, problem.name) if problem.inputs else None
            of_problems.append(ProblemModalities(problem, inputs, target))
        self.tasks, self._modality_layers = tuple(of_problems), list(made.values())
        self.body = body_class.for_shape(settings, "body", io_shape)
        self.build()

    @property
    def problem(self) -> ProblemSpec:
        """The first problem, which for most models is the only one."""
        return self.tasks[0].problem

    def build(self, input_shape: Any = None) -> None:
        if self.built:
            return
        for layer in self.layers:
            layer.build(None)
        kernels = [weight for weight in self.body.weights if weight.name.endswith("kernel")]
        io_shape = self._io_shape
        has_use = (
            io_shape.writes_sequences if self.body.starts_from_target_space else io_shape.has_inputs
        )
        if self.settings.target_spaces and (has_use or self.body.keeps_target_spaces):
            shape = self.settings.target_spaces, io_shape.input_width
            self.target_spaces = self.add_weight(shape, "glorot_uniform", name="target_spaces")
            kernels.append(self.target_spaces)
        redraw(kernels, self.body.joint_kernels(), self.settings)
        self.body.adjust_first_weights()

    @contextmanager
    def multiplying_in(self, dtype: str, few_kernels: bool = False) -> Iterator[None]:
        """Use `dtype` for the large matrix products of what is run or traced in this context.

        With `few_kernels`, a CPU gives oneDNN as few shapes as it can.
        """
        layers = [layer for layer in self._flatten_layers() if isinstance(layer, Layer)]
        for layer in layers:
            layer.product_dtype, layer.few_kernels = dtype, few_kernels
        try:
            yield
        finally:
            for layer in layers:
                layer.product_dtype, layer.few_kernels = None, False

    def add_task(self, inputs_of: int, targets_of: int) -> int:
        """Add a task that reads as one task does and writes as another. Return its index."""
        reading, writing = self.tasks[inputs_of], self.tasks[targets_of]
        problem = replace(writing.problem, inputs=reading.problem.inputs)
        self.tasks = (*self.tasks, ProblemModalities(problem, reading.inputs, writing.targets))
        return len(self.tasks) - 1

    def call(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        """Return the `logits` of (inputs, targets) for the first task, without dropout."""
        return self.logits(*batch, ForwardContext())

    def logits(
        self, inputs: Tensor, targets: Tensor, context: ForwardContext, task: int = 0
    ) -> Tensor:
        """Return each target's logits, given those before it: [batch, length, vocabulary]."""
        if self.tasks[task].problem.targets.single:
            return self.outputs(inputs, context, task)
        return self.tasks[task].targets.logits(self._decoder_states(inputs, targets, context, task))

    def outputs(self, inputs: Tensor, context: ForwardContext, task: int = 0) -> Tensor:
        """Predict a single target, such as a class: [batch, 1, ...], logits or real numbers."""
        states, real = self.body.represent(*self._embed_inputs(inputs, context, task), context)
        return self.tasks[task].targets.outputs(states, real, context)

    def summed_loss(
        self,
        inputs: Tensor,
        targets: Tensor,
        smoothing: float,
        context: ForwardContext,
        fixed_shapes: bool,
        task: int = 0,
        r_drop: float = 0.0,
        own_loss: OwnLoss | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Return the loss to train on and the plain cross-entropy, summed over the real tokens.

        The first has label smoothing and the body's extra losses. With `fixed_shapes`, no shape
        depends on the values, as XLA needs. With `r_drop`, the batch passes twice. `own_loss`
        takes the place of the smoothed cross-entropy.
        """
        context.fixed_shapes = fixed_shapes
        modality = self.tasks[task].targets
        if r_drop and not isinstance(modality, Symbols):
            raise DoppioError("r_drop needs targets that are sequences of symbols. Set it to 0.")
        if own_loss:
            smoothed, plain = self._own_loss(
                own_loss, inputs, targets, smoothing, context, task, r_drop
            )
        elif r_drop:
            both_inputs, both_targets = (tf.concat([x, x], 0) for x in (inputs, targets))
            states = self._decoder_states(both_inputs, both_targets, context, task)
            twice = modality.loss(states, both_targets, smoothing, context, r_drop)
            smoothed, plain = (each / 2 for each in twice)
        elif self.tasks[task].problem.targets.single:
            context.target_mask = modality.mask(targets)
            smoothed, plain = modality.loss(self.outputs(inputs, context, task), targets, smoothing)
        else:
            states = self._decoder_states(inputs, targets, context, task)
            smoothed, plain = modality.loss(states, targets, smoothing, context)
        if context.losses:
            tokens = tf.math.count_nonzero(modality.mask(targets), dtype=tf.float32)
            smoothed += tokens * tf.add_n(context.losses)
        return smoothed, plain

    def _own_loss(
        self,
        loss: OwnLoss,
        inputs: Tensor,
        targets: Tensor,
        smoothing: float,
        context: ForwardContext,
        task: int,
        r_drop: float,
    ) -> tuple[Tensor, Tensor]:
        """Return a plugin's loss and the plain cross-entropy, summed over the real tokens."""
        size, passes = self.tasks[task].problem.targets.size, 2 if r_drop else 1
        if not size or self.tasks[task].problem.targets.shape:
            raise DoppioError("a loss of your own needs targets that are symbols or classes.")
        inputs, targets = (tf.concat([x] * passes, 0) for x in (inputs, targets))
        context.target_mask = real = self.tasks[task].targets.mask(targets)
        logits = tf.reshape(self.logits(inputs, targets, context, task), [-1, size])
        labels = tf.reshape(tf.where(real, targets, tf.zeros_like(targets)), [-1])
        with blaming_user_code("the loss has failed"):
            own = loss(logits, labels, smoothing)
            if own.shape.rank != 1:
                raise DoppioError(f"it must return a number for each token, not {own.shape}.")
        if r_drop:  # as in `output_loss`, only the gradient has it
            twins = tf.stop_gradient(tf.concat(tf.split(tf.nn.softmax(logits), 2)[::-1], 0))
            apart = -r_drop * tf.reduce_sum(twins * tf.nn.log_softmax(logits), -1)
            own += apart - tf.stop_gradient(apart)
        plain = -tf.gather(tf.nn.log_softmax(logits), labels, batch_dims=1)
        real = tf.reshape(real, [-1])
        own, plain = (tf.reduce_sum(tf.where(real, each, 0.0)) / passes for each in (own, plain))
        return own, tf.stop_gradient(plain)

    def start(self, inputs: Tensor, beam: Tensor, task: int = 0) -> tuple[Memory, Cache]:
        """Encode the inputs. Return the memory, and an empty cache for `beam` hypotheses each."""
        previous = tf.zeros([tf.shape(inputs)[0], beam, self.settings.width], self._precision)
        memory, cache = self.body.start(self._encode(inputs, ForwardContext(), task), previous)
        return memory, cache

    def step(
        self, memory: Memory, cache: Cache, last_ids: Tensor, position: Tensor, task: int = 0
    ) -> tuple[Tensor, Cache]:
        """Return the logits [batch, beam, vocabulary] at `position`, and the extended cache.

        `last_ids` [batch, beam] are the ids at the position before, and are ignored at 0.
        """
        modality = self.tasks[task].targets
        previous = modality.embed(last_ids, self._precision)
        previous = tf.where(position > 0, previous, self._decoder_start(task))
        states, cache = self.body.step(memory, cache, previous, position)
        return modality.logits(states), cache

    def _embed_inputs(
        self, inputs: Tensor, context: ForwardContext, task: int
    ) -> tuple[Tensor, Tensor]:
        """Return the inputs as the body reads them, and the mask of their positions."""
        embedded, real = self.tasks[task].inputs.read(inputs, context, self._precision)
        if self.settings.target_spaces and not self.body.starts_from_target_space:
            embedded += self._target_space(task)
        return (embedded, real) if self.body.reads_grids else flattened(embedded, real)

    def _encode(self, inputs: Tensor, context: ForwardContext, task: int) -> Memory:
        """Return the body's memory of the inputs, which is empty for a language model."""
        if self.tasks[task].inputs is None:
            return {}
        return self.body.encode(*self._embed_inputs(inputs, context, task), context)

    def _decoder_states(
        self, inputs: Tensor, targets: Tensor, context: ForwardContext, task: int
    ) -> Tensor:
        """Return the decoder's output [batch, length, width] when it is fed the true targets."""
        modality = self.tasks[task].targets
        embedded = modality.embed(targets[:, :-1], self._precision)
        shape = [tf.shape(targets)[0], 1, self.settings.width]
        first = tf.broadcast_to(self._decoder_start(task), shape)
        context.target_mask = modality.mask(targets)
        memory = self._encode(inputs, context, task)
        return self.body.decode(memory, tf.concat([first, embedded], 1), context)

    def _decoder_start(self, task: int) -> Tensor:
        """Return what the decoder reads at its first position: [width].

        That is zeros by default, so that no vocabulary needs a start symbol.
        """
        if self._start_id is not None:
            return self.tasks[task].targets.embed(tf.constant([self._start_id]), self._precision)[0]
        if self.settings.target_spaces and self.body.starts_from_target_space:
            return self._target_space(task)
        return tf.zeros([self.settings.width], self._precision)

    def _target_space(self, task: int) -> Tensor:
        """Return the task's target-space vector: [width]."""
        row = tf.gather(self.target_spaces, self.tasks[task].problem.target_space)
        return tf.cast(row, self._precision)

    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        """Return each weight's shape, by the names of `named_weights`."""
        return {name: tuple(weight.shape) for name, weight in self.named_weights().items()}

    def named_weights(self) -> dict[str, Any]:
        """Return the weights by the names that they have in checkpoints and model folders."""
        named = {weight.path: weight for weight in self.weights}
        if len(named) < len(self.weights):
            raise DoppioError(
                f"two weights of the model {self.settings.model} have one name, and only one "
                "could be saved. Give each of its layers a name of its own."
            )
        return named


def _io_shape_of(
    problems: Sequence[ProblemSpec], body_class: type[Body], settings: BodySettings
) -> IOShape:
    """Return what the problems ask of the body, or raise DoppioError if it cannot serve them."""
    for problem in problems:
        refuse_unfit_inputs(settings.model, problem.inputs is not None)
    if (space := max(p.target_space for p in problems)) >= settings.target_spaces > 0:
        raise DoppioError(f"target space {space} is past the model's {settings.target_spaces}.")
    writes_sequences = not all(problem.targets.single for problem in problems)
    widths = [settings.width] * 2
    if body_class.takes_any_width and len(problems) == 1 and not writes_sequences:
        sides = zip(problems[0].sides, ("inputs", "targets"), strict=True)
        widths = [load_modality(*side).own_width(*side) or settings.width for side in sides]
    return IOShape(any(problem.inputs for problem in problems), writes_sequences, *widths)


def assign_all(
    variables: Mapping[str, Any], saved: Mapping[str, NDArray[Any]], origin: str
) -> None:
    """Give each variable the saved array of its name.

    Raises DoppioError, naming `origin`, unless both have the same names and shapes.
    """
    for name in sorted(variables.keys() | saved.keys()):
        have, found = (tuple(s[name].shape) if name in s else None for s in (variables, saved))
        if have != found:
            raise DoppioError(
                f"{origin} does not fit its settings: {name} has shape {found}, and the model "
                f"needs {have}. Restore the folder's files from one and the same run."
            )
        variables[name].assign(saved[name])
