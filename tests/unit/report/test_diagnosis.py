import numpy as np
import pandas as pd
import pytest

from rlrepro import load_results
from rlrepro.analysis.anomalies import far_out, finding, health
from rlrepro.analysis.diagnosis import diagnose, diagnose_runs
from synthetic_results import (
    THRESHOLD,
    edit_table,
    rising,
    training_rows,
    update_rows,
    write_results,
)

SPAN = np.arange(100)
NOISE = np.random.default_rng(0).normal(0, 6, 100)
FLAT = -150 + NOISE


def diagnosed(returns, threshold=THRESHOLD, stages=(), progress=1.0, **columns):
    return diagnose(training_rows(returns), update_rows(**columns), threshold, stages, progress)


def kinds(diagnosis, severity="warning"):
    return {found.kind: found.step for found in diagnosis.findings if found.severity == severity}


@pytest.mark.parametrize("noise", [6, 25])
def test_healthy_curves_raise_no_alarm(noise):
    runs = [diagnosed(rising(noise=noise, seed=seed)) for seed in range(40)]
    assert not any(run.flagged for run in runs)
    assert sum(run.health == 100 for run in runs) >= 36
    assert sum(run.convergence.converged for run in runs) >= 36


def test_a_quick_learner_that_crosses_zero_is_healthy():
    assert not diagnosed(np.where(SPAN < 20, -200, 210) + NOISE).flagged


def test_pure_noise_is_not_taken_for_learning():
    noises = np.random.default_rng(1).normal(-150, 20, (40, 100))
    assert all(list(kinds(diagnosed(noise))) == ["no_learning"] for noise in noises)


@pytest.mark.parametrize(
    ("returns", "kind", "step"),
    [
        (np.where(SPAN < 70, rising(), 20), "collapse", 71_000),
        (np.where((SPAN < 60) | (SPAN > 70), rising(400) + 1000, 850), "collapse", 61_000),
        (np.where(SPAN < 60, 1, -1) * rising(), "reward_flip", 61_000),
        (np.where(SPAN < 60, 1, -1) * (rising() - 500), "reward_flip", 61_000),
        (rising(-50), "stagnation", 40_000),
    ],
)
def test_a_fault_in_the_returns_is_found_at_its_step(returns, kind, step):
    assert kinds(diagnosed(returns))[kind] == pytest.approx(step, abs=3000)


def test_a_flip_of_the_shaped_reward_is_found_though_the_return_holds():
    training = training_rows(rising()).assign(shaped_return=np.where(SPAN < 60, 1, -1) * rising())
    assert kinds(diagnose(training, update_rows()))["reward_flip"] == 61_000


def test_a_small_flip_shows_when_every_episode_changes_sign():
    returns = np.where(SPAN < 60, 1, -1) * (rising(1000, noise=60) - 1200)
    training = training_rows(returns)
    assert not diagnose(training, update_rows()).flagged
    training = training.assign(return_min=returns - 10, return_max=returns + 10)
    assert kinds(diagnose(training, update_rows())) == {"reward_flip": 61_000}


def test_a_mirror_image_is_a_flip_even_if_nothing_was_learned_before_it():
    def found(turn, level):
        returns = np.where(turn > SPAN, -150, level) + NOISE
        training = training_rows(returns).assign(return_min=returns - 9, return_max=returns + 9)
        return kinds(diagnose(training, update_rows()))

    assert found(50, 150) == {"reward_flip": 51_000}
    assert found(10, 150) == found(50, 300) == {}


def test_a_run_that_wanders_back_to_its_start_has_not_learned():
    def wandering(end):
        return np.interp(SPAN, [20, 35, 55, 70], [-150, -130, -130, end]) + 6 * (-1) ** SPAN

    assert not diagnosed(wandering(-138), None).flagged
    [found] = (f for f in diagnosed(wandering(-146), None).findings if f.severity == "warning")
    assert found.kind == "no_learning"
    assert "kept no gain" in found.evidence


@pytest.mark.parametrize(
    ("score", "test_env", "expected"),
    [
        (-140, {}, True),
        (-140, {"wrappers": []}, True),
        (0, {}, False),
        (-140, {"kwargs": {"enable_wind": True}}, False),
    ],
)
def test_a_test_that_keeps_none_of_the_gain_is_found(tmp_path, score, test_env, expected):
    folder = write_results(tmp_path / "made", {"arm": 250}, seeds=2)
    edit_table(folder / "scores.csv", "arm", 0, **{"return": score})
    results = load_results(folder)
    results.settings["arm"]["evaluation"]["env"] = test_env
    failed, sound = diagnose_runs(results).values()
    assert ("failed_test" in kinds(failed), sound.flagged) == (expected, False)


def test_shaping_that_comes_to_pay_for_low_returns_is_found():
    shaped = np.where(SPAN < 60, rising(), 500 - rising())
    training = training_rows(rising()).assign(shaped_return=shaped)
    assert list(kinds(diagnose(training, update_rows()))) == ["opposed_reward"]


def test_a_dip_that_heals_and_an_outlier_are_only_notes():
    dip = diagnosed(np.where((SPAN > 60) & (SPAN < 70), 10, rising()))
    assert (dip.flagged, "collapse" in kinds(dip, "note")) == (False, True)
    spike = diagnosed(rising() + 150 * (SPAN == 79))
    assert (spike.health, kinds(spike, "note")) == (100, {"outlier": 80_000})


@pytest.mark.parametrize(
    ("columns", "kind", "step"),
    [
        ({"value_loss_max": np.where(SPAN == 49, 1e4, 5)}, "loss_spike", 50_000),
        ({"entropy_loss": np.where(SPAN < 9, -1.0, -0.001)}, "entropy_collapse", 10_000),
        ({"std": np.where(SPAN < 9, 1.0, 0.01)}, "entropy_collapse", 10_000),
        ({"explained_variance": NOISE / 600}, "blind_critic", 100_000),
        ({"approx_kl": np.where(SPAN == 4, 3, 0.01)}, "oversized_updates", 5_000),
    ],
)
def test_odd_updates_warn_only_if_the_returns_suffer(columns, kind, step):
    assert kinds(diagnosed(FLAT, **columns))[kind] == step
    fine = diagnosed(rising(), **columns)
    assert (kinds(fine, "note")[kind], fine.flagged, fine.health) == (step, False, 96)


def test_a_frozen_policy_shows_at_once_but_slow_learning_does_not():
    assert list(kinds(diagnosed(FLAT, progress=0.1, approx_kl=0.0))) == ["frozen_policy"]


def test_a_harder_stage_is_no_collapse():
    returns = np.concatenate([rising(spans=50), rising(0, spans=50)])
    assert "collapse" in kinds(diagnosed(returns))
    assert not diagnosed(returns, stages=[0, 50_000]).flagged


@pytest.mark.parametrize(
    ("returns", "status", "trend"),
    [
        (rising(), "converged", "flat"),
        (4.0 * SPAN + NOISE, "rising", "rising"),
        (-4.0 * SPAN + NOISE, "falling", "falling"),
        (FLAT, "flat", "flat"),
        (np.zeros(100), "flat", "flat"),
    ],
)
def test_convergence_and_trend(returns, status, trend):
    found = diagnosed(returns).convergence
    assert (found.status, found.trend, found.converged) == (status, trend, status == "converged")


def test_the_step_of_convergence_and_the_slope_have_their_paper_values():
    ramp = np.minimum(SPAN + 1, 50.0)  # within a tenth of its range of 50 from span 46
    assert diagnosed(ramp).convergence.step == 46_000
    assert diagnosed(4.0 * SPAN).convergence.slope == pytest.approx(4)


def test_a_run_without_a_log_has_no_health_yet():
    assert diagnose(pd.DataFrame(), pd.DataFrame()).health is None


def test_health_counts_each_kind_once():
    found = [("collapse", True), ("collapse", True), ("collapse", False), ("loss_spike", False)]
    assert health(finding(kind, warning, 0, "") for kind, warning in found) == 100 - 50 - 4


def test_one_collapsed_seed_in_five_is_an_outlier():
    assert far_out(np.array([280.0, 277, 283, 279, 20]), 4)[0].tolist() == [False] * 4 + [True]
