from functools import partial

import numpy as np
import pytest
from support import small_settings

from doppio.config.bodies.transformer import NORM_EPSILON
from doppio.config.problem import Feature, ProblemSpec
from doppio.errors import DoppioError
from doppio.models.context import ForwardContext, _random_words
from doppio.models.layers import LayerNorm
from doppio.models.model import SequenceModel
from doppio.models.output_loss import output_loss
from doppio.runtime.backend import keras, tf
from doppio.train.method import OptimizerConfig, TrainingMethod
from doppio.train.optimizer import Optimizer

SYMBOLS = Feature("symbol", 20, pad_id=0, eos_id=1)
INPUTS = tf.constant([[5, 6, 7, 8, 1], [9, 1, 0, 0, 0]])
TARGETS = tf.constant([[3, 4, 1, 0], [10, 11, 12, 1]])
close = partial(np.testing.assert_allclose, rtol=1e-4, atol=1e-4)


def make_model(problem=None, **changes):
    keras.utils.set_random_seed(0)
    body = small_settings(encoder_layers=2, decoder_layers=2, **changes).body
    return SequenceModel(problem or ProblemSpec(SYMBOLS, SYMBOLS, True), body)


def test_embeddings_are_tied_as_far_as_the_vocabularies_allow():
    def tables(model):
        return [name for name in model.named_weights() if "embedding" in name]

    assert len(tables(make_model())) == 1
    assert len(tables(make_model(ProblemSpec(Feature("symbol", 30, 0, 1), SYMBOLS, False)))) == 2
    assert len(tables(make_model(tie_embeddings=False))) == 3


def test_problems_share_the_body_and_tables_of_one_size():
    larger = Feature("symbol", 30, 0, 1)
    problems = [ProblemSpec(SYMBOLS, SYMBOLS, True, space) for space in (1, 2)]
    model = make_model([*problems, ProblemSpec(SYMBOLS, larger, True, 1)], target_spaces=3)
    tables = {name: w.shape[0] for name, w in model.named_weights().items() if "embedding" in name}
    assert tables == {"model/targets/embedding": 20, "model/targets_2/embedding": 30}
    first, second, third = (
        model.logits(INPUTS, TARGETS, ForwardContext(), task) for task in range(3)
    )
    assert abs(first - second).numpy().max() > 0.01  # the target space alone tells them apart
    assert third.shape[-1] == 30
    close(model.logits(INPUTS, TARGETS, ForwardContext(), model.add_task(2, 1)), second)


@pytest.mark.parametrize(
    ("changes", "deviation"),
    [
        ({}, (1 / 64) ** 0.5),
        ({"initializer_gain": 4.0}, (4 / 64) ** 0.5),
        ({"joint_projections": True}, (1 / 128) ** 0.5),
        ({"initializer": "glorot_normal"}, 0.88 * (1 / 64) ** 0.5),  # cut at two deviations
        ({"initializer": "uniform", "initializer_gain": 2.0}, 0.2 / 3**0.5),
        ({"initializer": "orthogonal", "initializer_gain": 3.0}, 3 / 8),
    ],
)
def test_matrices_start_as_the_initializer_says(changes, deviation):
    weights = make_model(width=64, **changes).named_weights()
    kernel = weights["model/body/encoder_0/self_attention/key/kernel"].numpy()
    assert kernel.std() == pytest.approx(deviation, rel=0.04)


def value_and_gradients(function, *tensors):
    with tf.GradientTape() as tape:
        tape.watch(tensors)
        value = 3 * function(*tensors)
    return [value, *tape.gradient(value, tensors)]


@pytest.mark.parametrize(("smoothing", "r_drop"), [(0.0, 0.0), (0.1, 0.0), (0.1, 2.0)])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.05)])
@pytest.mark.parametrize("has_bias", [False, True])
def test_the_hand_written_gradient_equals_the_obvious_one(
    smoothing, r_drop, dtype, tolerance, has_bias
):
    rng = np.random.default_rng(0)
    states, table = (tf.cast(rng.normal(size=(rows, 8)), dtype) for rows in (6, 20))
    labels, weights = tf.constant([3, 3, 0, 19, 7, 1]), tf.constant([1.0, 1, 0, 1, 1, 0])
    biases = [tf.cast(rng.normal(size=20), "float32")] if has_bias else []

    def obvious(states, table, bias=0.0):
        target = tf.one_hot(labels, 20) * (1 - smoothing) + smoothing / 20
        logits = tf.matmul(states, table, transpose_b=True) + bias
        twins = tf.stop_gradient(tf.roll(tf.nn.softmax(logits), 3, 0))
        own, mutual = (tf.nn.softmax_cross_entropy_with_logits(t, logits) for t in (target, twins))
        return tf.reduce_sum(weights * (own + r_drop * (mutual - tf.stop_gradient(mutual))))

    def ours(states, table, bias=None):
        return output_loss(states, table, labels, weights, smoothing, r_drop, bias)[0]

    fast = value_and_gradients(ours, states, table, *biases)
    slow = value_and_gradients(obvious, *(tf.cast(x, "float32") for x in (states, table, *biases)))
    for found, expected in zip(fast, slow, strict=True):
        close(tf.cast(found, "float32"), expected, atol=tolerance * abs(expected.numpy()).max())


def loss_and_gradient(model, seed=1, r_drop=0.0):
    with tf.GradientTape() as tape:
        context = ForwardContext(tf.constant([seed, 0], tf.int64))
        loss, _ = model.summed_loss(INPUTS, TARGETS, 0.1, context, False, r_drop=r_drop)
    gradients = tape.gradient(loss, [weight.value for weight in model.weights])
    return float(loss), np.concatenate([tf.reshape(each, [-1]) for each in gradients])


def test_r_drop_acts_only_where_dropout_makes_the_passes_differ():
    model = make_model(dropout=0.0)
    for found, expected in zip(
        loss_and_gradient(model, r_drop=3.0), loss_and_gradient(model), strict=True
    ):
        close(found, expected)
    model = make_model(dropout=0.3)
    weak, strong = (loss_and_gradient(model, r_drop=each) for each in (1e-6, 3.0))
    assert weak[0] == strong[0]
    assert np.linalg.norm(strong[1] - weak[1]) > 0.1 * np.linalg.norm(weak[1])


def test_r_drop_refuses_a_single_target():
    model = make_model(ProblemSpec(SYMBOLS, Feature("class_label", 3), False))
    with pytest.raises(DoppioError, match="r_drop needs targets that are sequences"):
        model.summed_loss(INPUTS, TARGETS[:, :1], 0.0, ForwardContext(), False, r_drop=1.0)


def test_products_in_bfloat16_give_nearly_the_same_loss_and_gradient():
    model = make_model(width=64, dropout=0.1)
    loss, gradient = loss_and_gradient(model)
    with model.multiplying_in("bfloat16"):
        rough_loss, rough_gradient = loss_and_gradient(model)
    assert loss_and_gradient(model)[0] == loss
    assert rough_loss == pytest.approx(loss, rel=0.01)
    assert 1e-4 < np.linalg.norm(rough_gradient - gradient) / np.linalg.norm(gradient) < 0.1


@pytest.mark.parametrize("r_drop", [0.0, 2.0])
@pytest.mark.parametrize(("dtype", "error"), [("float32", 1e-5), ("bfloat16", 0.01)])
def test_few_kernels_give_the_loss_and_gradient_of_the_plain_products(dtype, error, r_drop):
    model = make_model(width=64, dropout=0.1, output_bias=True)
    with model.multiplying_in(dtype):
        loss, gradient = loss_and_gradient(model, r_drop=r_drop)
    with model.multiplying_in(dtype, few_kernels=True):
        found_loss, found = loss_and_gradient(model, r_drop=r_drop)
    assert found_loss == pytest.approx(loss, rel=error)
    assert np.linalg.norm(found - gradient) / np.linalg.norm(gradient) < error


@pytest.mark.parametrize("few_kernels", [False, True])
def test_few_kernels_serve_batches_of_other_sizes(monkeypatch, few_kernels):
    model, matmul = make_model(width=64), tf.matmul

    def shapes_multiplied(rows):
        shapes = set()

        def noting(a, b, **options):
            shapes.add((*a.shape, *b.shape))
            return matmul(a, b, **options)

        monkeypatch.setattr(tf, "matmul", noting)
        with model.multiplying_in("bfloat16", few_kernels), tf.GradientTape() as tape:
            loss, _ = model.summed_loss(INPUTS[:rows], TARGETS[:rows], 0.1, ForwardContext(), False)
        tape.gradient(loss, [weight.value for weight in model.weights])
        return shapes

    assert (shapes_multiplied(1) == shapes_multiplied(2)) == few_kernels


def test_layer_norm_equals_keras():
    x, mix = (tf.random.stateless_normal([2, 3, 8], [seed, 0]) for seed in (1, 2))
    layers = LayerNorm(8, "norm"), keras.layers.LayerNormalization(epsilon=NORM_EPSILON)
    ours, theirs = (
        value_and_gradients(lambda x, f=f: tf.reduce_sum(f(x) * mix), x) for f in layers
    )
    for found, expected in zip(ours, theirs, strict=True):
        close(found, expected)


@pytest.mark.parametrize("kind", ["dropout", "pooled_dropout"])
def test_dropout_depends_only_on_seed_step_and_place(kind):
    def masks(seed, step):
        context = ForwardContext(tf.constant([seed, step], tf.int64))
        return [getattr(context, kind)(tf.ones([101, 199]), 0.3).numpy() for _ in range(2)]

    first, second = masks(1, 5)
    assert (first == masks(1, 5)[0]).all()
    assert (first == 0).mean() == pytest.approx(0.3, abs=0.015)
    assert first.mean() == pytest.approx(1, abs=0.02)
    for other in (second, masks(1, 6)[0], masks(2, 5)[0]):
        assert (first == other).mean() == pytest.approx(0.3**2 + 0.7**2, abs=0.02)


def test_draws_have_their_distributions_and_repeat_under_xla():
    def draws(seed):
        context = ForwardContext(seed)
        return context.uniform([100, 200]), context.normal([100, 200]), context.step

    seed = tf.constant([1, 5 + (3 << 40)], tf.int64)
    uniform, normal, step = (each.numpy() for each in draws(seed))
    assert 0 < uniform.min() < uniform.max() < 1
    close([uniform.mean(), uniform.var()], [1 / 2, 1 / 12], atol=0.01)
    close([normal.mean(), normal.var(), (abs(normal) > 1.96).mean()], [0, 1, 0.05], atol=0.025)
    assert step == 5
    close(tf.function(draws, autograph=False, jit_compile=True)(seed)[1], normal)


def test_dropout_draws_tensorflows_own_numbers():
    seed = tf.constant([7 + (3 << 32), 5 + (1 << 40)], tf.int64)
    expected = tf.random.stateless_uniform([9], seed, None, None, tf.int32)
    assert _random_words(9, seed).numpy().tolist() == expected.numpy().tolist()


@pytest.mark.parametrize("kind", ["dropout", "pooled_dropout"])
def test_dropout_draws_the_same_masks_under_xla(kind):
    def masks(seed):
        context = ForwardContext(seed)
        return tf.stack([getattr(context, kind)(tf.ones([11, 19]), 0.5) for _ in range(2)])

    compiled = tf.function(masks, autograph=False, jit_compile=True)
    seeds = [tf.constant([1, 5 + (micro_batch << 40)], tf.int64) for micro_batch in range(2)]
    for seed in seeds:
        assert (compiled(seed).numpy() == masks(seed).numpy()).all()
    assert len({mask.tobytes() for seed in seeds for mask in compiled(seed).numpy()}) == 4


def test_muon_in_bfloat16_moves_the_weights_as_in_float32():
    gradient = tf.random.stateless_normal([64, 96], [1, 0])
    moves = []
    for precision in ("float32", "bfloat16"):
        weights = {"a/kernel": keras.Variable(tf.zeros([64, 96]))}
        optimizer = Optimizer(weights, OptimizerConfig("adam", 0.1, muon_rate=1.0), 0, precision)
        optimizer.apply({"a/kernel": gradient}, tf.constant(1.0))
        moves.append(weights["a/kernel"].numpy())
    assert 1e-4 < np.linalg.norm(moves[1] - moves[0]) / np.linalg.norm(moves[0]) < 0.1


@pytest.mark.parametrize("name", ["adam", "muon", "sgd", "momentum", "adagrad", "rmsprop", "ftrl"])
def test_the_optimizer_equals_keras(name):
    class OriginalMuon(keras.optimizers.Muon):
        def lr_adjust(self, x):
            return x * max(1, x.shape[1] / x.shape[0]) ** 0.5

    settings, others = small_settings().training, keras.optimizers
    optimizing = OptimizerConfig(name, 0.02, 0.8, 0.9, 1e-3 if name == "adam" else 0)
    reference = {
        "adam": others.Adam(0.01, 0.8, 0.9, 1e-3),
        "sgd": others.SGD(0.01),
        "momentum": others.SGD(0.01, 0.8),
        "adagrad": others.Adagrad(0.01, epsilon=0.0),
        "rmsprop": others.RMSprop(0.01, epsilon=1e-10),
        "ftrl": others.Ftrl(0.01),
    }.get(name)
    if name == "muon":
        optimizing = TrainingMethod.of_recipe(settings).optimizer
        reference = OriginalMuon(
            settings.muon_rate / 2, 0.9, 0.98, adam_weight_decay=None, epsilon=1e-9,
            weight_decay=0.05, adam_lr_ratio=0.5, momentum=0.95, nesterov=True, ns_steps=5,
        )  # fmt: skip
    shapes = {"a/kernel": (4, 8), "b/kernel": (4, 8), "c/kernel": (8, 4), "a/bias": (8,)}
    shapes["embedding"] = (9, 4)
    rng = np.random.default_rng(0)
    start = {key: rng.normal(size=shape).astype("float32") for key, shape in shapes.items()}
    ours, theirs = (
        {key: keras.Variable(value, name=key.replace("/", "_")) for key, value in start.items()}
        for _ in range(2)
    )
    optimizer = Optimizer(ours, optimizing)
    if name == "rmsprop":  # TensorFlow 1 starts the mean square at 1, and Keras at 0
        reference.build(list(theirs.values()))
        for velocity in reference._velocities:
            velocity.assign(tf.ones_like(velocity))
    for _ in range(3):
        gradients = {
            key: tf.cast(rng.normal(size=shape), "float32") for key, shape in shapes.items()
        }
        optimizer.apply(gradients, tf.constant(0.5))
        reference.apply(list(gradients.values()), list(theirs.values()))
    for key, before in start.items():
        close(ours[key].numpy() - before, theirs[key].numpy() - before, atol=1e-6)


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_embedding_decay_shrinks_only_the_tables_that_are_trained(optimizer):
    rates = {"adam_rate": 0.01, "muon_adam_rate": 0.01, "muon_weight_decay": 0.0}
    settings = small_settings(optimizer=optimizer, embedding_decay=4.0, **rates).training
    names = "targets/embedding", "targets/output_embedding", "inputs/embedding", "a/kernel", "scale"
    weights = {name: keras.Variable(np.ones((3, 2), "float32")) for name in names}
    config = TrainingMethod.of_recipe(settings).optimizer
    stepper = Optimizer(weights, config, frozen_rows={"inputs/embedding": 2})
    stepper.apply({name: tf.zeros(shape) for name, shape in stepper.shapes.items()}, 0.5)
    close([weight.numpy().mean() for weight in weights.values()], [0.98, 0.98, 1, 1, 1])
