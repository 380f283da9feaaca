"""`rlrepro export-policy`: ONNX Runtime takes the actions that `rlrepro.load` takes."""

import importlib.util
from pathlib import Path

import numpy as np
import pytest

import rlrepro
from rlrepro.cli.export_policy import export_policy
from rlrepro.experiments.documents import parse
from rlrepro.training.environments.building import make_env
from rlrepro.training.environments.probing import facts_of
from rlrepro.training.loop import train
from shared_project import experiment, shared_project
from toy_runs import ALGORITHMS, settings_of

onnxruntime = pytest.importorskip("onnxruntime")
exported = importlib.import_module("rlrepro.results.onnx_policy").exported

SHORT = {"steps": 96, "evaluation": {"validation_episodes": 0}}
NORMALISED = {"normalize": {"observations": True, "clip_observations": 1.5}}
PENDULUM = {"env": {"id": "Pendulum-v1"}}  # whose actions run from -2 to 2


def walk(**kwargs):
    return {"env": {"kwargs": kwargs}}


def columns(observations):
    """An array for each input, in the order of the inputs."""
    first = observations[0]
    if not isinstance(first, dict | tuple):
        return [np.array(observations)]
    keys = sorted(first.keys() - {"mission"}) if isinstance(first, dict) else range(len(first))
    return [np.array([observation[key] for observation in observations]) for key in keys]


BOARD = {"id": "meddling_parts:Board-v0", "kwargs": {"parts": ["image", "direction", "mission"]}}
CASES = {name: [layer, NORMALISED] for name, layer in ALGORITHMS.items()} | {
    "cnn": [ALGORITHMS["ppo"], walk(seen="image")],
    "dictionary": [ALGORITHMS["fused"], walk(seen="dict"), NORMALISED],
    "tuple-and-shifted": [ALGORITHMS["fused"], walk(seen="tuple", actions="shifted"), NORMALISED],
    "binary": [ALGORITHMS["ppo"], walk(actions="binary")],
    "grid": [ALGORITHMS["fused"], {"env": BOARD}],
    "one-hot": [ALGORITHMS["fused-dqn"], {"env": {"id": "FrozenLake-v1"}}],
    "clipped": [ALGORITHMS["fused"], PENDULUM, {"agent": {"learning_rate": 1}}],
    "stretched": [{"agent": ALGORITHMS["fused-sac"]["agent"]}, PENDULUM],
}


@pytest.mark.parametrize("layers", CASES.values(), ids=CASES)
def test_on_real_episodes_the_graph_acts_as_the_loaded_policy_does(tmp_path, layers):
    train(settings := settings_of(SHORT, *layers), 0, tmp_path)
    env, policy, observations = make_env(settings.env), rlrepro.load(tmp_path), []
    env.action_space.seed(0)
    for episode in range(30):
        observations += [env.reset(seed=episode)[0], env.step(env.action_space.sample())[0]]
    session = onnxruntime.InferenceSession(exported(tmp_path, facts_of(settings.env).spaces)[0])
    names = [entry.name for entry in session.get_inputs()]
    [actions] = session.run(None, dict(zip(names, columns(observations), strict=True)))
    np.testing.assert_allclose(actions, [policy(seen) for seen in observations], atol=1e-5)
    assert actions.dtype == env.action_space.dtype


@pytest.mark.skipif(not importlib.util.find_spec("sb3_contrib"), reason="no extra")
@pytest.mark.parametrize(
    ("name", "told"), [("RecurrentPPO", "recurrent"), ("MaskablePPO", "masks")]
)
def test_what_a_graph_cannot_hold_is_refused_by_name(tmp_path, name, told):
    agent = {"algorithm": f"sb3_contrib:{name}", "n_steps": 16, "batch_size": 32, "n_epochs": 1}
    train(settings := settings_of(SHORT, {"steps": 32, "agent": agent}), 0, tmp_path)
    with pytest.raises(rlrepro.InputError, match=f"{name}'s .*{told}.* cannot be exported"):
        exported(tmp_path, facts_of(settings.env).spaces)


def test_the_card_has_every_seed_and_replaces_only_itself(tmp_path):
    with shared_project(tmp_path):
        arms = {"ppo": ALGORITHMS["fused"], "luck": {"agent": {"algorithm": "random"}}}
        made = experiment("toy", arms).run("train", "evaluate", "report")
        for folder in (made.folder("ppo", 1, "best"), made.folder("ppo", 1)):
            export_policy(folder, Path("model/policy.onnx"))
        assert {file.name for file in Path("model").iterdir()} == {"README.md", "policy.onnx"}
        _, metadata, text = Path("model/README.md").read_text().split("---\n", 2)
        scores = [float(row["return"]) for row in made.rows("scores", "ppo")]
        [metric] = parse(metadata, "card")["model-index"][0]["results"][0]["metrics"]
        assert metric["value"] == f"{np.mean(scores):.2f} +/- {np.std(scores, ddof=1):.2f}"
        assert f"| 0 | {scores[0]:.2f} |\n| 1 (this one) | {scores[1]:.2f} |" in text
        assert "rlrepro verify toy.yaml --out out-toy --arm ppo" in text

        Path("model/README.md").write_text(edited := f"Mine.\n{text}")
        export_policy(made.folder("ppo", 0), Path("model/policy.onnx"))
        assert Path("model/README.md").read_text() == edited
        assert "| 0 (this one) |" in Path("model/policy.md").read_text()
        for folder, told in ((made.folder("luck", 0), "random arm"), (made.out, "no finished run")):
            with pytest.raises(rlrepro.InputError, match=told):
                export_policy(folder, Path("other.onnx"))
