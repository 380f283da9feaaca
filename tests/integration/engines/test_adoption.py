"""An engine that starts from a trained model, of its own engine or of the other."""

import io
from pathlib import Path

import pytest
import stable_baselines3
import torch

from rlrepro import InputError
from rlrepro.training.engines.models import model_zip
from rlrepro.training.loop import build
from rlrepro.training.starts import adopt
from toy_runs import ALGORITHMS, settings_of


def engine_of(name, seed, updates=0, **agent):
    engine = build(settings_of(ALGORITHMS[name], {"agent": agent}), seed, Path())[1]
    for _ in range(updates):
        engine.collect({"learning_rate": 1e-2}, 0.0)
        engine.update()
    return engine


def reloaded(engine, name):
    kind = getattr(stable_baselines3, name.replace("fused", "").strip("-").upper() or "PPO")
    return kind.load(io.BytesIO(model_zip(engine.model, {})), device="cpu")


def tensors_of(model):
    saved = {name: state.get("state", state) for name, state in model.get_parameters().items()}
    return saved | {"temperature": getattr(model, "log_ent_coef", 0)}


@pytest.mark.parametrize(
    ("source", "name"),
    [
        *(("ppo", "fused"), ("fused", "ppo"), ("a2c", "fused-a2c"), ("fused-dqn", "dqn")),
        *(("sac", "fused-sac"), ("fused-sac", "sac"), ("fused-td3", "fused-td3")),
    ],
)
def test_weights_and_moments_arrive_and_training_goes_on_from_them(source, name):
    loaded = reloaded(engine_of(source, 0, updates=6), source)
    ends = []
    for optimizer in (False, True):
        engine = engine_of(name, 1)
        adopt(engine, loaded, optimizer)
        flat = torch.cat([tensor.flatten() for tensor in loaded.policy.parameters()])
        assert engine.weights().tolist() == flat.tolist()
        if optimizer:
            arrived = tensors_of(reloaded(engine, name))
            torch.testing.assert_close(arrived, tensors_of(loaded), rtol=0, atol=0)
        for _ in range(4):
            engine.collect({"learning_rate": 1e-2}, 0.0)
            engine.update()
        ends.append(engine.weights().tolist())
    assert ends[0] != ends[1]


def test_a_model_that_does_not_fit_is_refused_by_name():
    loaded = reloaded(engine_of("a2c", 0), "a2c")
    with pytest.raises(InputError, match=r"policy_net\.0\.weight is \(8, 2\) there and \(9, 2\)"):
        adopt(engine_of("fused-a2c", 0, policy_kwargs={"net_arch": [9]}), loaded, False)
    with pytest.raises(InputError, match="trained with RMSprop, and this arm uses Adam"):
        adopt(engine_of("fused", 0), loaded, True)
