"""The whole study in miniature, on a user's folder of images."""

import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import rlrepro
from logo_projects import SMALL, own_project
from logo_samples import sample, write_folder
from rlrepro.cli.run import run_stages
from rlrepro.studies.logos import sections
from rlrepro.studies.logos.env.actions import DEFAULTS, Setting, decode, encode
from rlrepro.studies.logos.env.dataset import by_kind, in_turn, read_logos
from rlrepro.studies.logos.export import export
from rlrepro.studies.logos.fit import fit
from rlrepro.studies.logos.own_images import from_folder
from rlrepro.studies.logos.policy import read_policy
from rlrepro.studies.logos.prepare import prepare

pytestmark = pytest.mark.long
DATA = Path("data/logos")
SHORT_STAGES = [f"arms.curriculum.curriculum.{stage}.max_steps=64" for stage in range(3)]


@pytest.fixture(scope="module", autouse=True)
def project(tmp_path_factory):
    with own_project(tmp_path_factory.mktemp("logos"), "logos") as params:
        prepare(params, workers=1)
        fit(DATA, Path("results/logos/baselines-4.json"))
        yield


@pytest.fixture(scope="module")
def results():
    file = Path("experiments/logos/logos-curriculum.yaml")
    run_stages(("train", "evaluate"), file, SMALL + SHORT_STAGES, workers=1)
    return rlrepro.load_results("results/logos-curriculum")


@pytest.fixture
def env():
    return gym.make("rlrepro.studies.logos.env:Logos-v0", split="test", render_mode="rgb_array")


def play(env, settings, episode=0):
    env.reset(options={"episode": episode})
    steps = [env.step(encode(setting)) for setting in settings]
    assert [step[2] for step in steps] == [False, False, False, True]
    return sum(step[1] for step in steps), steps[-1][4]


def first_test_logo():
    return in_turn(by_kind(read_logos(DATA), "test", 4))[0]


def test_the_environment_keeps_gymnasiums_contract(env):
    check_env(env.unwrapped)


def test_no_brand_is_in_two_splits():
    logos = read_logos(DATA)
    assert len({(logo.brand, logo.split) for logo in logos}) == 5
    assert len({(logo.stage, logo.split) for logo in logos}) == 12


def test_the_defaults_close_nothing_and_the_oracle_everything(env):
    total, info = play(env, [DEFAULTS] * 4)
    assert (total, info["is_success"], info["traces"]) == (0, False, 1)
    total, info = play(env, [first_test_logo().oracle] * 4)
    assert (total, info["is_success"], info["gap_closed"]) == (1, True, 1)


def test_a_bad_try_is_not_kept_and_only_its_reward_has_a_floor(env):
    bad, good = Setting(colormode="binary"), Setting(upscale=2)
    total, info = play(env, [bad, good, bad, bad])
    assert total == pytest.approx(first_test_logo().gap_closed(good))
    assert info["traces"] == 2
    outcomes = [play(env, [bad] * 4, episode) for episode in range(8)]
    assert min(info["gap_closed"] for _, info in outcomes) < -1
    for total, info in outcomes:
        assert total == pytest.approx(max(info["gap_closed"], -1), abs=1e-6)


def test_the_source_changes_rewards_but_never_observations(tmp_path):
    forged = shutil.copytree(DATA, tmp_path / "forged")
    sample((56, 40), background="green").convert("RGB").save(
        forged / "sources" / f"{first_test_logo().number}.png"
    )
    observations, rewards = [], []
    for data in (DATA, forged):
        env = gym.make("rlrepro.studies.logos.env:Logos-v0", data=str(data), split="test")
        env.reset(options={"episode": 0})
        steps = [env.step(encode(each)) for each in (DEFAULTS, Setting(2), Setting(2, "binary"))]
        observations.append([step[0] for step in steps])
        rewards.append([step[1] for step in steps])
    assert np.array_equal(*observations)
    assert rewards[0] != rewards[1]


def test_a_stage_admits_only_its_own_and_earlier_kinds(env):
    logos, stages = read_logos(DATA), set()
    for seed in range(12):
        env.reset(seed=seed, options={"stage": 2})
        stages.add(logos[[env.step(encode(DEFAULTS)) for _ in range(4)][-1][4]["logo"]].stage)
    assert stages == {1, 2}


def test_a_folder_of_too_few_brands_is_refused_and_bad_files_are_named(tmp_path, caplog):
    write_folder(tmp_path, brands=2, each=1)
    shutil.copy(tmp_path / "brand0-0.png", tmp_path / "copy.png")
    (tmp_path / "broken.png").write_text("no")
    with pytest.raises(rlrepro.InputError, match="2 brands"):
        from_folder(tmp_path)
    assert "broken.png is left out" in caplog.text
    assert "copy.png is left out" in caplog.text


def test_every_arm_meets_the_same_test_logos_within_its_traces(results):
    test = results.test
    assert test.groupby("arm")["info.logo"].apply(tuple).nunique() == 1
    assert {read_logos(DATA)[int(number)].split for number in test["info.logo"]} == {"test"}
    most = test.groupby("arm")["info.traces"].max()
    assert list(most[["defaults", "upscaled", "fixed", "rule", "random"]]) == [1, 1, 1, 1, 4]
    assert results.per_seed("fixed").mean() > results.per_seed("defaults").mean()
    assert len(results.stages) == 4


def test_the_sections_show_the_results(results):
    (table,) = sections.scores(results).tables.values()
    assert table.loc["fixed", "SSIM"] == round(results.per_seed("fixed", "ssim").mean(), 3)
    success = sections.kinds(results).tables["Success rate by kind"]
    assert list(success.columns) == ["simple", "medium", "complex", "jpeg"]
    (figure,) = sections.gallery(results).figures.values()
    assert sum(len(axes.images) for axes in figure.axes) == 4 * 4
    (levels,) = sections.exploration(results).tables.values()
    assert list(levels.loc["upscale = 2", ["defaults", "upscaled"]]) == [0, 1]
    assert levels.loc["splice_threshold = 45", "defaults"] == 1  # the last digit of a setting


def test_the_exported_policy_acts_like_the_trained_one(results, env):
    export(results.folder, Path("runs/logos-curriculum"), Path("policy.json"))
    best = results.validation.groupby("arm")["return"].last().idxmax()
    trained, exported = (
        rlrepro.load(f"runs/logos-curriculum/{best}/0"),
        read_policy(Path("policy.json")),
    )
    env.observation_space.seed(0)
    for observation in (env.observation_space.sample() for _ in range(20)):
        assert exported(observation) == decode(trained(observation))
