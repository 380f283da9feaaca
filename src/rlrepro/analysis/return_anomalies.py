"""Detectors that read a run's training returns. docs/diagnosis.md states each rule."""

from collections.abc import Iterator

import numpy as np

from rlrepro.analysis.convergence import Returns
from rlrepro.analysis.curves import WINDOW
from rlrepro.analysis.findings import Finding, finding
from rlrepro.analysis.formatting import count, number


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
