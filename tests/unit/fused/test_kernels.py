import math
from itertools import pairwise

import numpy as np
import pytest
import torch
from gymnasium import spaces
from scipy import special, stats

from rlrepro.errors import DivergedError
from rlrepro.training.engines.fused.adam import adam_step, clip_norm
from rlrepro.training.engines.fused.distributions import Categorical, Gaussian
from rlrepro.training.engines.fused.layers import RELU, TANH
from rlrepro.training.engines.fused.networks import Perceptron, orthogonal
from rlrepro.training.engines.fused.objective import clipped_surrogate, generalized_advantages
from rlrepro.training.kernels.elementary import exp, log, standard_normal
from rlrepro.training.kernels.lanes import padded


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def floats(values):
    return np.array(values, np.float32)


def network(weights, activation):
    """A perceptron of these layers, each with its bias as its last row, and their gradients."""
    shapes = [(len(layer), padded(layer.shape[1])) for layer in weights]
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    arrays = np.zeros(ends[-1], np.float32), np.zeros(ends[-1], np.float32)
    layers, gradients = (
        [part.reshape(shape) for part, shape in zip(np.split(flat, ends), shapes, strict=False)]
        for flat in arrays
    )
    for layer, values in zip(layers, weights, strict=True):
        layer[:, : values.shape[1]] = values
    return Perceptron(arrays, layers, [w.shape[1] for w in weights], activation), gradients


def normal_layers(rng, *widths):
    return [floats(rng.normal(size=(a + 1, b)) / math.sqrt(a)) for a, b in pairwise(widths)]


def activated(values, activation):
    through = floats([[1], [0]])
    return network([through, through], activation)[0](floats(values).reshape(-1, 1))[:, 0]


def test_exp_and_log_are_accurate_over_their_range(rng):
    for x in [*rng.uniform(-708, 709, 2000), *rng.normal(size=2000)]:
        assert exp(x) == pytest.approx(math.exp(x), rel=1e-15, abs=0)
        assert log(math.exp(x)) == pytest.approx(math.log(math.exp(x)), rel=1e-15, abs=0)
    assert (exp(0.0), exp(-1e9), exp(-math.inf), exp(1e9), log(1.0)) == (1, 0, 0, math.inf, 0)
    assert math.isnan(exp(math.nan))
    assert math.isnan(log(math.nan))


def test_tanh_is_within_three_units_in_the_last_place():
    x = floats([*np.geomspace(1e-30, 1e30, 20_000), *np.linspace(0, 12, 200_000)])
    exact = np.tanh(x.astype(np.float64))
    assert np.all(abs(activated(x, TANH) - exact) <= 3 * np.spacing(floats(exact)))
    assert np.array_equal(activated(-x, TANH), -activated(x, TANH))
    assert activated([np.inf, -np.inf], TANH).tolist() == [1, -1]


@pytest.mark.parametrize("activation", [TANH, RELU])
def test_an_activation_does_not_hide_a_nan(activation):
    assert np.isnan(activated([np.nan], activation)).all()


@pytest.mark.parametrize("activation", [TANH, RELU])
@pytest.mark.parametrize("batch", [1, 2, 3, 4, 7, 31, 32, 100, 300])
@pytest.mark.parametrize(
    "widths",
    [(1, 1), (16, 2), (160, 3), (3, 17, 9), (8, 64, 64, 4), (17, 80, 50, 3, 1), (261, 256, 130, 8)],
)
def test_networks_of_any_shape_match_float64(rng, activation, batch, widths):
    weights, x = normal_layers(rng, *widths), floats(rng.normal(size=(batch, widths[0])))
    delta = np.zeros((batch, padded(widths[-1])), np.float32)
    delta[:, : widths[-1]] = rng.normal(size=(batch, widths[-1]))
    layers = [torch.tensor(layer, dtype=torch.float64, requires_grad=True) for layer in weights]
    y = torch.tensor(x, dtype=torch.float64)
    for layer in layers:
        expected = y @ layer[:-1] + layer[-1]
        y = expected.tanh() if activation == TANH else expected.relu()
    expected.backward(torch.tensor(delta[:, : widths[-1]], dtype=torch.float64))

    perceptron, gradients = network(weights, activation)
    for _ in range(2):  # the second gradient replaces the first
        outputs, hidden = perceptron.forward(x)
        perceptron.backward(x, hidden, delta)
    np.testing.assert_allclose(outputs[:, : widths[-1]], expected.detach(), atol=1e-4)
    for gradient, layer in zip(gradients, layers, strict=True):
        np.testing.assert_allclose(gradient[:, : layer.shape[1]], layer.grad, atol=2e-4)
        assert not gradient[:, layer.shape[1] :].any()


@pytest.mark.parametrize("outputs", [1, 4, 7, 40])
def test_a_row_has_the_same_bits_in_any_batch(rng, outputs):
    perceptron, _ = network(normal_layers(rng, 200, 150, outputs), TANH)
    x = floats(rng.normal(size=(87, 200)))
    assert np.array_equal(perceptron(x), np.concatenate([perceptron(row[None]) for row in x]))


@pytest.mark.parametrize("shape", [(64, 64), (8, 64), (64, 4), (1, 1)])
def test_initial_matrices_are_orthonormal(rng, shape):
    matrix = orthogonal(rng, *shape)
    assert matrix.shape == shape
    np.testing.assert_allclose(np.linalg.svd(matrix, compute_uv=False), 1, atol=1e-9)


def test_normal_draws_are_normal_and_independent(rng):
    draws = standard_normal(rng, 100_000)
    assert stats.kstest(draws, "norm").pvalue > 0.01
    assert abs(np.corrcoef(draws[1:], draws[:-1])[0, 1]) < 0.01


def test_each_dimension_is_sampled_from_its_own_softmax(rng):
    logits, count = floats([0.5, -1, 2, 100, 101]), 50_000
    distribution = Categorical(spaces.MultiDiscrete([3, 2]))
    actions = np.empty((count, 2), np.float32)
    distribution.sample(np.tile(logits, (count, 1)), distribution.noise(rng, count), actions)
    joint = np.bincount((2 * actions[:, 0] + actions[:, 1]).astype(int)) / count
    expected = np.outer(special.softmax(logits[:3]), special.softmax(logits[3:]))
    np.testing.assert_allclose(joint, expected.ravel(), atol=0.007)


def test_the_extreme_draws_choose_possible_actions():
    actions, noise = np.empty((2, 1), np.float32), np.array([[0.0], [np.nextafter(1, 0)]])
    logits = floats([[-3e38, 3e38, *[0] * 8], [0] * 10])
    Categorical(spaces.Discrete(10)).sample(logits, noise, actions)
    assert actions.ravel().tolist() == [1, 9]


def test_gaussian_samples_have_the_mean_and_deviation(rng):
    distribution = Gaussian(spaces.Box(-1, 1, (2,)), floats([0, -2]), floats([0, 0]))
    actions = np.empty((50_000, 2), np.float32)
    means = np.tile(floats([3, -1]), (len(actions), 1))
    distribution.sample(means, distribution.noise(rng, len(actions)), actions)
    np.testing.assert_allclose(actions.mean(0), [3, -1], atol=0.02)
    np.testing.assert_allclose(actions.std(0), [1, math.exp(-2)], rtol=0.02)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_non_finite_output_is_a_divergence(rng, bad):
    gaussian = Gaussian(spaces.Box(-1, 1, (2,)), floats([0, 0]), floats([0, 0]))
    for distribution in Categorical(spaces.Discrete(2)), gaussian:
        actions = np.empty((1, distribution.dimensions), np.float32)
        with pytest.raises(DivergedError, match="action"):
            distribution.sample(floats([[0, bad]]), distribution.noise(rng, 1), actions)


def test_advantages_stop_at_the_end_of_an_episode():
    rewards, values = floats([[1], [2], [3]]), floats([[1], [4], [2], [8]])
    dones = np.array([[False], [True], [False]])
    # The errors are 1 + 2 - 1, 2 - 4 and 3 + 4 - 2. The first takes a quarter of the second.
    advantages = generalized_advantages(rewards, values, dones, 0.5, 0.5)
    assert advantages.ravel().tolist() == [1.5, -2, 5]


def test_a_ratio_is_clipped_only_where_that_is_pessimistic():
    log_ratios, advantages = floats(np.log([2, 2, 0.5, 0.5])), floats([1, -1, 1, -1])
    loss, slopes, outside, _ = clipped_surrogate(log_ratios, floats([0] * 4), advantages, 0.2)
    assert loss == pytest.approx(-(1.2 - 2 + 0.5 - 0.8) / 4)
    np.testing.assert_allclose(slopes, [0, 2 / 4, -0.5 / 4, 0], atol=1e-7)
    assert outside == 1


def test_only_a_long_gradient_is_scaled():
    gradient = np.full(64, 0.5, np.float32)
    clip_norm(gradient, 5.0)
    assert np.all(gradient == 0.5)
    clip_norm(gradient, 1.0)
    np.testing.assert_allclose(gradient, 0.125, rtol=1e-6)


def test_the_moments_of_a_dead_unit_reach_zero():
    parameters, gradient = np.zeros(16, np.float32), np.zeros(16, np.float32)
    mean, square = np.ones(16, np.float32), np.full(16, 2e-30, np.float32)
    for step in range(1, 1200):
        adam_step(parameters, gradient, mean, square, step, 1e-3, 1e-5)
    assert not mean.any()
    assert not square.any()
