"""The kinds of finding, and their detectors in a run's returns and updates.

Unless the returns show that a run is `struggling`, most findings in its updates are only notes: a
run that has solved its task has low entropy, and nothing left for its critic to explain.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter

from rlrepro.analysis.convergence import Returns
from rlrepro.analysis.curves import WINDOW, series
from rlrepro.formatting import count, number

MIN_UPDATES = 5


class Kind(NamedTuple):
    title: str
    penalty: int  # of a warning
    advice: str


KINDS = {
    "diverged": Kind(
        "Divergence",
        100,
        "Lower the learning rate, and look for rewards or observations that are not finite.",
    ),
    "no_learning": Kind(
        "No learning",
        60,
        "Check that the reward depends on the actions, then try another learning rate or a "
        "larger budget.",
    ),
    "frozen_policy": Kind(
        "Frozen policy", 40, "Raise the learning rate, and check its schedule and the clip range."
    ),
    "collapse": Kind(
        "Collapse",
        50,
        "Lower the learning rate or let it decay, and check what changed at this step.",
    ),
    "reward_flip": Kind(
        "Reward changed sign",
        50,
        "Look for a wrapper, ramp or change in the environment that takes effect at this step.",
    ),
    "opposed_reward": Kind(
        "Shaping opposes the score",
        30,
        "Find the term that pays for low returns, and lower its weight or change its sign.",
    ),
    "failed_test": Kind(
        "Test contradicts training",
        50,
        "Check that training pays the rewards that the test does, and try "
        "`evaluation.deterministic: false`.",
    ),
    "stagnation": Kind(
        "Stagnation",
        30,
        "Explore more (a higher ent_coef or more action noise), or shape the reward.",
    ),
    "oversized_updates": Kind(
        "Oversized updates", 30, "Lower the learning rate or n_epochs, or set target_kl."
    ),
    "entropy_collapse": Kind("Entropy collapse", 30, "Raise ent_coef, or lower the learning rate."),
    "loss_spike": Kind(
        "Loss spike",
        30,
        "Scale or normalise the rewards, and look for a rare, very large reward.",
    ),
    "blind_critic": Kind(
        "Critic explains nothing",
        30,
        "Scale or normalise the rewards, and check that the observation predicts them.",
    ),
    "outlier": Kind(
        "Outlying returns", 0, "If they recur, look at the episodes that ended near this step."
    ),
    "outlier_seed": Kind(
        "Outlying seed", 0, "Compare its curve with the others'. It stays in every statistic."
    ),
}
NOTE_PENALTY = 4


@dataclass(frozen=True)
class Finding:
    kind: str
    severity: Literal["warning", "note"]  # a note is something that healthy runs show too
    step: int
    evidence: str

    @property
    def advice(self) -> str:
        return KINDS[self.kind].advice


def finding(kind: str, warning: bool, step: float, evidence: str) -> Finding:
    return Finding(kind, "warning" if warning else "note", int(step), evidence)


def health(findings: Iterable[Finding]) -> int:
    """100, less the largest penalty of each kind found. It is 70 or less only with a warning."""
    penalties: dict[str, int] = {}
    for found in findings:
        full = KINDS[found.kind].penalty
        penalty = full if found.severity == "warning" else min(full, NOTE_PENALTY)
        penalties[found.kind] = max(penalty, penalties.get(found.kind, 0))
    return max(0, 100 - sum(penalties.values()))


def no_learning(returns: Returns, collapsed: bool) -> Iterator[Finding]:
    """A run that never rose, or that wandered back to its start with no fall to call a collapse."""
    if not returns.improved or not (collapsed or returns.ends_higher):
        evidence = (
            f"the return went from {number(returns.start)} to {number(returns.final)} and "
            f"{'kept no gain' if returns.improved else 'never rose'} beyond its noise of "
            f"{number(returns.noise)}"
        )
        yield finding("no_learning", True, returns.steps[-1], evidence)


def stagnation(returns: Returns, threshold: float) -> Iterator[Finding]:
    """No new best in the second half, short of the threshold."""
    half = len(returns) // 2
    best, lowest = returns.smooth[:half].max(), min(returns.start, returns.smooth[:half].min())
    allowance = max(0.05 * (threshold - lowest), 2 * returns.noise / np.sqrt(WINDOW))
    if returns.improved and best < threshold and returns.final <= best + allowance:
        share = (best - lowest) / (threshold - lowest)
        if share < 0.9:
            step = returns.steps[np.argmax(returns.smooth >= best - allowance)]
            evidence = (
                f"the return stalled near {number(best)}, {share:.0%} of the way from "
                f"{number(lowest)} to the threshold of {number(threshold)}"
            )
            yield finding("stagnation", share < 0.5, step, evidence)


def collapse(returns: Returns) -> Iterator[Finding]:
    """A loss of over half of what the run had gained. A note if it kept some, and recovered."""
    smooth = returns.smooth
    peak = np.maximum.accumulate(smooth)
    gained = peak - np.minimum(returns.start, smooth[0])
    fall, floor = peak - smooth, max(7 * returns.noise / np.sqrt(WINDOW), returns.rounding)
    lasting = peak[-1] - returns.final > max(0.5 * gained[-1], floor)
    fallen = fall > np.maximum(0.5 * gained, floor)
    if not lasting:  # early dips, before there is much to lose, are part of learning
        fallen &= (gained > 0.4 * gained[-1]) & (gained > floor)
    if not fallen.any():
        return
    deepest = int(np.argmax(fall * fallen))
    began = int(np.flatnonzero(~fallen[:deepest])[-1]) + 1
    evidence = (
        f"the return fell from {number(peak[deepest])} to {number(smooth[deepest])}, and ended "
        f"at {number(returns.final)}"
    )
    serious = lasting or fall[deepest] > 0.9 * gained[deepest]
    yield finding("collapse", serious, returns.steps[began], evidence)


def reward_flip(returns: Returns, name: str = "return") -> Iterator[Finding]:
    """A return that jumps to about its own negative. Learning crosses zero gradually."""
    values, side = returns.values, 6
    windows = np.lib.stride_tricks.sliding_window_view(values, side)
    means, spreads = windows.mean(axis=1), windows.std(axis=1)
    signs = (windows > 0).all(axis=1).astype(int) - (windows < 0).all(axis=1)
    least = max(0.3 * np.ptp(returns.smooth), 6 * returns.noise)
    for before in np.flatnonzero(signs).tolist():
        # Episodes that straddle the change blur it. A rise must be sharper to count, and must
        # follow some learning, since a quick learner leaves its first level just as fast. Only an
        # exact mirror image, well into the run, needs no learning before it.
        gap = 8 if signs[before] > 0 else 3
        for after in range(before + side, min(before + side + gap + 1, len(means))):
            old, new = means[before], means[after]
            if signs[after] != -signs[before] or not 1 / 3 < -new / old < 3:
                continue
            unanimous = (
                returns.signs[before : before + side].all()
                and returns.signs[after : after + side].all()
            )
            leap = np.diff(values[before + side - 1 : after + 1]).max()
            spread = max(spreads[before], spreads[after], returns.noise)
            sharp = 8 * spread < new - old < 2 * leap
            mirrored = unanimous and sharp and 0.8 < -new / old < 1.25 and before > len(values) / 4
            if (
                (old > 0 and (unanimous or old - new > least))
                or ((unanimous or sharp) and old - returns.start > 4 * returns.noise)
                or mirrored
            ):
                turned = before + int(np.argmax(values[before:] * old < 0))
                evidence = f"the {name} jumped from {number(old)} to {number(new)}"
                yield finding("reward_flip", True, returns.steps[turned], evidence)
                return


def opposed_reward(returns: Returns, shaped: Returns) -> Iterator[Finding]:
    """The reward trained on rose with the return at first, and now rises as the return falls."""
    third = len(returns) // 3
    early, late = (
        _correlation(returns.values[part], shaped.values[part])
        for part in (slice(third), slice(-third, None))
    )
    if early > 0.5 and late < -0.9:
        evidence = (
            f"the shaped return's correlation with the return went from {early:.2f} in the first "
            f"third to {late:.2f} in the last"
        )
        yield finding("opposed_reward", True, returns.steps[-third], evidence)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else 0.0


def failed_test(returns: Returns, score: float, error: float) -> Iterator[Finding]:
    """A test that keeps under a tenth of training's gain, and lies over 4 `error` below its end."""
    gain, gap = returns.final - returns.start, returns.final - score
    if returns.improved and returns.ends_higher and gap > max(0.9 * gain, 4 * error):
        evidence = (
            f"the training return rose from {number(returns.start)} to {number(returns.final)}, "
            f"but the test return is {number(score)}"
        )
        yield finding("failed_test", True, returns.steps[-1], evidence)


def outliers(returns: Returns) -> Iterator[Finding]:
    """Spans far from their neighbours by both Tukey's far fences and their z-score."""
    windows = np.lib.stride_tricks.sliding_window_view(returns.values, 5)
    residuals = windows[:, 2] - np.median(windows[:, [0, 1, 3, 4]], axis=1)
    far, scores = far_out(residuals, z_limit=5)
    if far.any():
        worst = int(np.argmax(np.abs(scores) * far))
        evidence = (
            f"{count(int(far.sum()), 'span')} beyond 3 IQR of the curve; the farthest has a "
            f"return of {number(returns.values[worst + 2])} (z = {scores[worst]:.1f})"
        )
        yield finding("outlier", False, returns.steps[worst + 2], evidence)


def far_out(values: np.ndarray, z_limit: float) -> tuple[np.ndarray, np.ndarray]:
    """Which values lie 3 IQR outside the quartiles and beyond `z_limit`, and all z-scores.

    A value's z-score is taken against the others, or one among ten could never pass 2.85.
    """
    low, high = np.percentile(values, [25, 75])
    fenced = (values < low - 3 * (high - low)) | (values > high + 3 * (high - low))
    scores = np.zeros(len(values))
    for index in np.flatnonzero(fenced):
        others = np.delete(values, index)
        spread = max(others.std(ddof=1), 0.01 * np.ptp(values))
        scores[index] = (values[index] - others.mean()) / spread
    return np.abs(scores) > z_limit, scores


def frozen_policy(updates: pd.DataFrame) -> Iterator[Finding]:
    for column, name, limit in (
        ("learning_rate", "learning rate", 0),
        ("schedule.learning_rate", "learning rate", 0),
        ("approx_kl", "KL divergence of an update", 1e-9),
    ):
        steps, values = series(updates, column)
        if len(values) >= MIN_UPDATES and np.abs(values).max() <= limit:
            evidence = f"the {name} never exceeded {number(limit)}"
            yield finding("frozen_policy", True, steps[0], evidence)
            return


def oversized_updates(updates: pd.DataFrame, struggling: bool, solved: bool) -> Iterator[Finding]:
    steps, divergence = series(updates, "approx_kl")
    if len(steps) and divergence.max() > 0.5:
        evidence = f"the KL divergence reached {number(divergence.max())}; about 0.01 is usual"
        serious = struggling or (divergence.max() > 1 and not solved)
        yield finding("oversized_updates", serious, steps[np.argmax(divergence > 0.5)], evidence)


def entropy_collapse(updates: pd.DataFrame, struggling: bool) -> Iterator[Finding]:
    """Exploration that ends in the first half of the run."""
    steps, values = series(updates, "std")
    name = "deviation of the actions"
    if not len(steps):  # the entropy of a continuous policy has no natural zero
        steps, losses = series(updates, "entropy_loss")
        name, values = "entropy", -losses
    if len(steps) < MIN_UPDATES or values.min() < -1e-6:
        return
    reference = max(values.max(), np.log(2)) if name == "entropy" else values[0]
    low = median_filter(values, WINDOW, mode="nearest") < 0.05 * reference
    if low[: len(low) // 2].any():
        first = int(np.argmax(low))
        evidence = f"the {name} fell to {number(values[first])}, under 5% of {number(reference)}"
        yield finding("entropy_collapse", struggling, steps[first], evidence)


def loss_spike(updates: pd.DataFrame, struggling: bool) -> Iterator[Finding]:
    """A loss far above all before it. A return to an earlier level is no spike."""
    logged = (
        name for name in ("value_loss", "critic_loss", "loss") if len(series(updates, name)[0])
    )
    if (name := next(logged, None)) is None:
        return
    steps, losses = series(updates, f"{name}_max" if f"{name}_max" in updates else name)
    settled = max(MIN_UPDATES, len(losses) // 10)
    earlier = np.maximum.accumulate(np.abs(losses))[settled - 1 : -1]
    spikes = np.flatnonzero((losses[settled:] > 10 * earlier) & (earlier > 0))
    if len(spikes):
        first = spikes[0]
        evidence = (
            f"{name} reached {number(losses[settled + first])}, against at most "
            f"{number(earlier[first])} before"
        )
        yield finding("loss_spike", struggling, steps[settled + first], evidence)


def blind_critic(updates: pd.DataFrame, struggling: bool) -> Iterator[Finding]:
    steps, explained = series(updates, "explained_variance")
    if len(steps) >= MIN_UPDATES and (level := np.percentile(explained, 80)) < 0.1:
        evidence = f"the explained variance was at most {level:z.2f} in 80% of the run"
        yield finding("blind_critic", struggling, steps[-1], evidence)
