"""Presets give the settings that Hydra itself gives, when it reads the same files."""

import json
from pathlib import Path

import pytest
from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf

from rlrepro import InputError
from rlrepro.experiments.arms import presets_used, resolve_tasks
from rlrepro.experiments.schema import Experiment
from rlrepro.experiments.settings import Settings

BASE = {"env": {"id": "CartPole-v1"}, "steps": 640}
FILES = {
    "env/calm": "{n_envs: 2, kwargs: {calm: 1}}",
    "env/windy": "{n_envs: 3, kwargs: {wind: 9}}",
    "agent/plain": "{gamma: 0.5}",
    "agent/short": "{n_epochs: 2}",
    "agent/optional": "defaults: [{optional /env@_global_.env: calm}, {optional gone: x}]",
    "agent/global": "# @package _global_\ndefaults: [{optional /env: calm}]",
    "agent/overriding": "# @package _global_\ndefaults: [{override /env: windy}]",
    "agent/heir": "# @package _global_\ndefaults: [global, {override /env: windy}]",
    "agent/nested": "defaults: [{policy_kwargs: small}, _self_]\ngamma: 0.6",
    "agent/policy_kwargs/small": "{net_arch: [4], ortho_init: false}",
    "agent/policy_kwargs/wide": "{net_arch: [99]}",
    "agent/placed": "defaults: [{/net@policy_kwargs: deep}]",
    "agent/named": "defaults: [/net/deep@policy_kwargs]",
    "agent/self-first": "defaults: [_self_, plain]\ngamma: 0.7",
    "agent/referring": "n_steps: 32\nbatch_size: ${.n_steps}\nn_epochs: ${steps}",
    "agent/required": "gamma: ???",
    "env/wrappers/timed": "[gymnasium.wrappers:TimeAwareObservation]",
    "net/deep": "{net_arch: [4, 4, 4]}",
    "net/headed": "# @package agent.policy_kwargs\nnet_arch: [7]",
    "env/texts": r"kwargs: {a: 'run-${steps}', b: '\${steps}', c: '${oc.select:nope,5}'}",
    "env/twins": "kwargs: {a: {x: 1}}\noptions: ${.kwargs}",
}


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        write(name, text)


def write(name, text, encoding="utf-8"):
    file = Path("presets", f"{name}.yaml")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding)


def experiment(use, arm=None):
    return Experiment(base=BASE | {"use": use}, arms={"a": arm}), Path("e.yaml")


def ours(use, arm=None):
    return resolve_tasks(*experiment(use, arm))[""]["a"]


def hydras(use, *overrides):
    write("main", json.dumps(BASE | {"defaults": [*({g: n} for g, n in use.items()), "_self_"]}))
    with initialize_config_dir(str(Path("presets").resolve()), version_base="1.3"):
        config = compose("main", list(overrides))
    return Settings.model_validate(OmegaConf.to_container(config, resolve=True))


@pytest.mark.parametrize(
    "use",
    [
        *({"agent": name} for name in ("optional", "global", "heir", "nested", "placed", "named")),
        {"agent": "self-first"},
        {"agent": "referring"},
        {"agent": ["plain", "short"]},
        {"agent": ["plain", "required"]},
        {"env": "calm", "agent": "overriding"},
        {"agent/policy_kwargs": "wide"},
        {"net@agent.policy_kwargs": "deep"},
        {"net": "headed"},
        {"env/wrappers": "timed"},
        {"env": "texts"},
    ],
    ids=str,
)
def test_presets_compose_as_in_hydra(use):
    assert ours(use) == hydras(use) != ours({})


@pytest.mark.parametrize(
    ("use", "arm", "override"),
    [
        ({"agent": "referring"}, {"agent": {"n_steps": 8}}, "agent.n_steps=8"),
        ({"agent": "required"}, {"agent": {"gamma": 0.1}}, "agent.gamma=0.1"),
        ({"agent": "plain"}, {"use": {"agent": "short"}}, "agent=short"),
        ({"agent": "global"}, {"use": {"env": "windy"}}, "env=windy"),
        ({"agent": "global"}, {"use": {"env": None}}, "~env"),
        ({"env": "calm"}, {"use": {"agent": "overriding"}}, "+agent=overriding"),
        ({"agent": "nested"}, {"use": {"agent/policy_kwargs": "wide"}}, "agent/policy_kwargs=wide"),
    ],
    ids=str,
)
def test_an_arm_acts_as_hydras_command_line_does(use, arm, override):
    assert ours(use, arm) == hydras(use, override)


def test_an_arm_adds_to_a_mapping_that_is_referred_to():
    write("env/more", "options: {b: 2}")
    added = ours({"env": "twins"}, {"env": {"options": {"b": 2}}})
    assert added == hydras({"env": ["twins", "more"]})
    assert added.env.options == {"a": {"x": 1}, "b": 2}


@pytest.mark.parametrize("order", [list, reversed])
def test_the_order_of_groups_decides_no_choice(order):
    wide = dict(order([("agent", "nested"), ("agent/policy_kwargs", "wide")]))
    assert ours(wide) == hydras({"agent": "nested"}, "agent/policy_kwargs=wide")
    assert ours(dict(order([("env", "calm"), ("agent", "overriding")]))).env.kwargs == {"wind": 9}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_they_are_read_as_dvc_reads_them(encoding):
    write("x/y", "# @package env.kwargs\n{a: 'on', off: 010, c: 1e-3}", encoding)
    assert ours({"x": "y"}).env.kwargs == {"a": "on", "off": 10, "c": 0.001}


def test_the_experiments_own_text_is_not_interpolated():
    texts = {"x": "${steps}", "y": "${", "w": r"\${steps}"}
    env = ours({"env": "twins"}, {"env": {"kwargs": texts}}).env
    assert env.options == env.kwargs == {"a": {"x": 1}} | texts


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("gamma: ${nope}", "agent.gamma: .*'nope' not found"),
        ("gamma: ${.gamma}", "agent.gamma: .*ecursive"),
        ("gamma: ${", "base.use: "),
        ("gamma: ???", "agent.gamma: .* give a value"),
        ("gamma: ${oc.env:HOME}", r"bad.yaml: \$\{oc.env:...\} would give other settings"),
        (r"policy_kwargs: {log: 'C:\\${oc.env:OMP_NUM_THREADS,1}'}", "would give other settings"),
        ("defaults: [gone]", "Could not load 'agent/gone'"),
        ("defaults: [bad]", "base.use: "),
        ("gamma 0.9", "bad.yaml: write keys with values"),
        ("defaults: plain", "must be a list"),
        ("defaults: [{override /env@_global_.env: calm}]", "overrides the group env, which noth"),
    ],
)
def test_a_mistake_is_refused_with_its_place(text, told):
    write("agent/bad", text)
    with pytest.raises(InputError, match=told):
        ours({"agent": "bad"})


def test_the_files_in_use_are_known():
    names = ("agent/nested", "agent/policy_kwargs/small")
    assert presets_used(*experiment({"agent": "nested"})) == [
        Path(f"presets/{name}.yaml") for name in names
    ]


def test_a_program_that_uses_hydra_keeps_its_own_state(monkeypatch):
    store = ConfigStore.instance()
    monkeypatch.setattr(store, "repo", dict(store.repo))
    store.store("plain", {"mine": 1}, group="agent")
    with initialize_config_dir(str(Path.cwd()), version_base="1.3"):
        assert ours({"agent": "plain"}).agent.gamma == 0.5
        assert compose(overrides=["+agent=plain"]).agent == {"mine": 1}
