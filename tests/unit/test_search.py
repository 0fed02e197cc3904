import numpy as np
import pytest
from support import small_settings

from doppio.backend import keras, tf
from doppio.decode.search import BeamSearch
from doppio.models.body import Body
from doppio.models.model import SequenceModel
from doppio.problem import Feature, Problem

PAD, EOS, SIZE = 2, 0, 9  # not the usual ids, which must not be assumed
RNG = np.random.default_rng(1)
INPUTS = [[*RNG.integers(3, SIZE, length).tolist(), EOS] for length in (1, 6, 3, 2, 8, 4, 5, 2)]
LIMITS = [2, 9, 6, 8, 7, 9, 5, 9]


@pytest.fixture(scope="module")
def model():
    keras.utils.set_random_seed(3)
    feature = Feature("symbol", SIZE, PAD, EOS)
    body = small_settings(decoder_layers=2, tie_embeddings=False).body
    return SequenceModel(Problem(feature, feature, True), body)


@pytest.fixture(scope="module")
def search(model):
    return BeamSearch(model)


@pytest.fixture(scope="module")
def slow_search(model):
    """One sentence, one hypothesis at a time, with no cache and no early stop."""
    forward = tf.function(
        lambda *batch: tf.nn.log_softmax(model(batch))[0, -1],
        input_signature=[tf.TensorSpec([1, None], tf.int32)] * 2,
    )

    def search(source, limit, beam, alpha):
        alive, finished = [(0.0, [])], []
        for length in range(1, limit + 1):
            candidates = [
                (total + float(log_probability), [*ids, token])
                for total, ids in alive
                for token, log_probability in enumerate(forward([source], [[*ids, PAD]]).numpy())
                if token != PAD and (length > 1 if token == EOS else length < limit)
            ]
            best = sorted(candidates, reverse=True)[: 2 * beam if beam > 1 else 1]
            penalty = ((5 + length) / 6) ** alpha
            finished += [(total / penalty, ids[:-1]) for total, ids in best if ids[-1] == EOS]
            alive = [each for each in best if each[1][-1] != EOS][:beam]
        return max(finished)

    return search


@pytest.mark.parametrize(("beam", "alpha"), [(1, 0.6), (2, 0.0), (3, 0.6), (4, 2.0), (12, 1.5)])
def test_it_equals_the_slow_obvious_search(search, slow_search, beam, alpha):
    found = search(INPUTS, LIMITS, beam, alpha)
    for hypothesis, source, limit in zip(found, INPUTS, LIMITS, strict=True):
        score, ids = slow_search(source, limit, beam, alpha)
        assert hypothesis.ids == ids
        assert hypothesis.score == pytest.approx(score, abs=1e-4)


def test_the_cases_above_end_both_early_and_at_their_limits(search):
    found = [search(INPUTS, LIMITS, 4, alpha) for alpha in (0.6, 2.0)]
    slack = {
        limit - 1 - len(h.ids) for each in found for h, limit in zip(each, LIMITS, strict=True)
    }
    assert 0 in slack
    assert len(slack) > 3


def test_a_sentence_alone_gets_what_it_gets_in_a_batch_from_one_trace(search):
    alone = [
        search([ids], [limit], 3, 1.5)[0].ids for ids, limit in zip(INPUTS, LIMITS, strict=True)
    ]
    assert alone == [hypothesis.ids for hypothesis in search(INPUTS, LIMITS, 3, 1.5)]
    assert search.traced.experimental_get_tracing_count() == 1


def test_finished_sentences_leave_the_batch(model, monkeypatch):
    rows, step = [], model.step

    def counting_step(memory, cache, ids, position):
        tf.numpy_function(lambda n: rows.append(int(n)), [tf.shape(ids)[0]], [])
        return step(memory, cache, ids, position)

    monkeypatch.setattr(model, "step", counting_step)
    BeamSearch(model)(INPUTS, LIMITS, 2, 2.0)
    assert rows[0] == len(INPUTS) > rows[2] > rows[-1]


def test_a_body_with_no_cache_of_its_own_gets_the_same(model, search, monkeypatch):
    expected = [hypothesis.ids for hypothesis in search(INPUTS, LIMITS, 3, 1.5)]
    monkeypatch.setattr(type(model.body), "start", Body.start)
    monkeypatch.setattr(type(model.body), "step", Body.step)
    assert [hypothesis.ids for hypothesis in BeamSearch(model)(INPUTS, LIMITS, 3, 1.5)] == expected
