"""The whole study in miniature, on a user's folder of images."""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import yaml
from gymnasium.utils.env_checker import check_env

import rlrepro
from logo_projects import PIPELINE, SMALL, own_project
from logo_samples import write_folder
from rlrepro.cli.run import run_stages
from rlrepro.studies.logos.v1 import large, sections
from rlrepro.studies.logos.v1.artwork import packaged
from rlrepro.studies.logos.v1.dataset import in_turn, read_logos
from rlrepro.studies.logos.v1.export import export, exported_layers
from rlrepro.studies.logos.v1.fit import fit
from rlrepro.studies.logos.v1.own_images import from_folder
from rlrepro.studies.logos.v1.policy import SHIPPED, from_document, read_policy
from rlrepro.studies.logos.v1.prepare import _measured, prepare
from rlrepro.studies.logos.v1.tracer.settings import DEFAULTS, SETTINGS

pytestmark = pytest.mark.long
ENV = "rlrepro.studies.logos.v1.env:Logos-v1"
DATA, BASELINES = Path("data/logos"), Path("results/logos/baselines.json")
RUNS = Path("runs/logos-presets")


@pytest.fixture(scope="module", autouse=True)
def project(tmp_path_factory):
    with own_project(tmp_path_factory.mktemp("logos")) as params:
        prepare(params, workers=1)
        fit(DATA, BASELINES)
        fit(DATA, BASELINES.with_stem("baselines-geometric"), stage=1)
        yield


def run(name, *overrides):
    file = Path(f"experiments/logos/{name}.yaml")
    run_stages(("train", "evaluate"), file, [*SMALL, *overrides], workers=1)
    return rlrepro.load_results(f"results/{name}")


@pytest.fixture(scope="module")
def results():
    return run("logos-presets")


def play(settings, data=DATA):
    env = gym.make(ENV, data=str(data), split="test", traces=len(settings))
    env.reset(options={"episode": 0})
    steps = [env.step(SETTINGS.index(setting)) for setting in settings]
    assert [step[2] for step in steps] == [False] * (len(settings) - 1) + [True]
    return [step[0] for step in steps], sum(step[1] for step in steps), steps[-1][4]


def first_test_logo():
    return in_turn(read_logos(DATA), "test")[0]


def test_the_environment_keeps_gymnasiums_contract():
    check_env(gym.make(ENV, render_mode="rgb_array").unwrapped)
    with pytest.raises(rlrepro.InputError, match="from 1 to 4"):
        gym.make(ENV, traces=5)


def test_the_defaults_close_nothing_and_the_oracle_everything():
    oracle = first_test_logo().oracle
    assert play([DEFAULTS])[1] == 0
    _, total, info = play([DEFAULTS, oracle, DEFAULTS])
    assert (total, info["traces"], info["setting"]) == (1, 2, SETTINGS.index(oracle))


def test_the_source_decides_success_but_never_observations(tmp_path):
    forged, logo = shutil.copytree(DATA, tmp_path / "forged"), first_test_logo()
    document = json.loads((forged / "logos.json").read_text())
    for measures in document["logos"][logo.number]["against_source"]:
        measures[3] = 9.0  # the colour error
    document["logos"][logo.number]["source_nodes"] = 1
    (forged / "logos.json").write_text(json.dumps(document))
    (seen, _, true), (same, _, false) = (play([logo.oracle] * 2, data) for data in (DATA, forged))
    assert np.array_equal(seen, same)
    assert (true["is_success"], false["is_success"]) == (True, False)
    assert true["gap_closed"] == 1
    assert ("few_nodes" in true, false["few_nodes"]) == (False, 0)


def test_no_brand_is_in_two_splits():
    logos = read_logos(DATA)
    assert len({(logo.brand, logo.split) for logo in logos}) == 5
    assert len({(logo.stage, logo.split) for logo in logos}) == 12


def test_a_stage_admits_only_its_own_and_earlier_kinds():
    env, logos, stages = gym.make(ENV, traces=1), read_logos(DATA), set()
    for seed in range(12):
        env.reset(seed=seed, options={"stage": 2})
        stages.add(logos[env.step(0)[4]["logo"]].stage)
    assert stages == {1, 2}


def test_a_folder_of_too_few_brands_is_refused_and_bad_files_are_named(tmp_path, caplog):
    write_folder(tmp_path, brands=2, each=1)
    shutil.copy(tmp_path / "brand0-0.png", tmp_path / "copy.png")
    (tmp_path / "broken.png").write_text("no")
    with pytest.raises(rlrepro.InputError, match="2 brands"):
        from_folder(tmp_path)
    assert "broken.png is left out" in caplog.text
    assert "copy.png is left out" in caplog.text


def test_the_geometric_experiment_meets_only_logos_of_the_first_stage():
    results, logos = run("logos-geometric"), read_logos(DATA)
    met = {logos[int(number)].number for number in results.test["info.logo"]}
    assert met == {logo.number for logo in in_turn(logos, "test", stage=1)}
    assert results.per_seed("presets").mean() > results.per_seed("defaults").mean()
    assert list(sections.kinds(results).tables["Gap closed by kind"]) == ["simple"]


def test_the_curriculum_passes_its_stages_and_is_tested_on_every_kind():
    short = (f"arms.curriculum.curriculum.{stage}.max_steps=64" for stage in range(3))
    results, logos = run("logos-curriculum", "base.episodes=320", *short), read_logos(DATA)
    assert len(results.stages) == 4
    assert results.test.groupby("arm")["info.logo"].apply(tuple).nunique() == 1
    assert {logos[int(number)].stage for number in results.test["info.logo"]} == {1, 2, 3, 4}


def test_every_hypothesis_sets_equal_numbers_of_traces_on_the_same_logos(results):
    assert results.test.groupby("arm")["info.logo"].apply(tuple).nunique() == 1
    assert {read_logos(DATA)[int(number)].split for number in results.test["info.logo"]} == {"test"}
    lengths = results.test.groupby("arm")["length"].max()
    hypotheses = yaml.safe_load((PIPELINE / "logos-presets.yaml").read_text())["hypotheses"]
    pairs = {(lengths[each["treatment"]], lengths[each["control"]]) for each in hypotheses}
    assert pairs == {(1, 1), (2, 2), (4, 4)}


def test_the_sections_show_the_results(results):
    means, _ = sections.scores(results).tables.values()
    expected = results.per_seed("rule", "colour_ssim").mean()
    assert means.loc["rule", "colour SSIM"] == round(expected, 3)
    success = sections.kinds(results).tables["Success rate by kind"]
    assert list(success.columns) == ["simple", "medium", "complex", "jpeg"]
    first, *_ = sections.gallery(results).figures.values()
    assert sum(len(axes.images) for axes in first.axes) == 4 * 3


def test_an_exported_network_acts_like_the_trained_one(results):
    layers = exported_layers(results, RUNS, "ppo-2", 0)
    exported, trained = (
        from_document({"traces": 2, "layers": layers}),
        rlrepro.load(RUNS / "ppo-2/0"),
    )
    space = gym.make(ENV).observation_space
    space.seed(0)
    for observation in (space.sample() for _ in range(20)):
        assert exported.choose(observation) == SETTINGS[int(trained(observation))]


def test_the_best_on_validation_is_shipped_and_traces_as_its_episodes_do(results):
    export(DATA, BASELINES, results.folder, RUNS, Path("policy.json"))
    document = json.loads(Path("policy.json").read_text())
    scores, logos = document["validation"], in_turn(read_logos(DATA), "validation")
    assert len(scores) == 4 + 1 + 3
    assert scores[document["chosen"]] == max(scores.values())
    policy = read_policy(Path("policy.json"))
    closed = [logo.gap_closed(policy.best_trace(logo.raster())[0]) for logo in logos]
    assert np.mean(closed) == pytest.approx(max(scores.values()), abs=1e-6)


def test_a_logo_of_2000_pixels_beats_vtracers_defaults():
    (logo,) = packaged({"gradient": {"train": 1}}, large.SIDE)
    row = large.measured(logo, SHIPPED)
    assert row["colour_ssim"] > 0.97 > row["default_colour_ssim"]
    assert row["nodes"] < min(row["default_nodes"], 2.5 * row["source_nodes"])


def test_a_logo_from_an_svg_is_judged_against_it_enlarged():
    (logo,) = packaged({"text": {"train": 1}})
    row = _measured(logo)
    ours, vtracers = (row["against_source"][place] for place in (1, 0))
    assert ours[2] < 0.125 < vtracers[2]  # the outline error
    assert ours[2] != row["against_input"][1][2]
    assert ours[-1] < 2.5 * row["source_nodes"]
