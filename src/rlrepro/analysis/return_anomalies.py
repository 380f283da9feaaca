"""Detectors that read a run's training returns. docs/diagnosis.md states each rule."""

from collections.abc import Iterator

import numpy as np

from rlrepro.analysis.convergence import Returns
from rlrepro.analysis.curves import WINDOW
from rlrepro.analysis.findings import Finding, finding
from rlrepro.analysis.wording import count, number


def no_learning(returns: Returns) -> Iterator[Finding]:
    if not returns.improved:
        evidence = (
            f"the return went from {number(returns.start)} to {number(returns.final)} and never "
            f"rose beyond its noise of {number(returns.noise)}"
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
    """A loss of over half of all that the run gained. It is a note if the run recovers."""
    smooth = returns.smooth
    peak = np.maximum.accumulate(smooth)
    gain = peak[-1] - min(returns.start, smooth[: np.argmax(smooth) + 1].min())
    limit = max(0.5 * gain, 7 * returns.noise / np.sqrt(WINDOW), returns.rounding)
    fallen = peak - smooth > limit
    if not fallen.any():
        return
    lasting = peak[-1] - returns.final > limit
    deepest = int(np.argmax(peak - smooth))
    began = int(np.flatnonzero(~fallen[:deepest])[-1]) + 1
    ending = "ended" if lasting else "recovered to end"
    evidence = (
        f"the return fell from {number(peak[deepest])} to {number(smooth[deepest])}, and "
        f"{ending} at {number(returns.final)}"
    )
    yield finding("collapse", lasting, returns.steps[began], evidence)


def reward_flip(returns: Returns) -> Iterator[Finding]:
    """A steady return that jumps to about its own negative. Learning crosses zero gradually."""
    values, side, gap = returns.values, 6, 3
    for index in range(side, len(values) - gap - side + 1):
        before, after = values[index - side : index], values[index + gap : index + gap + side]
        old, new = before.mean(), after.mean()
        one_sided = (before * old > 0).all() and (after * old < 0).all()
        steady = before.std() < abs(old) / 4 and after.std() < abs(new) / 3
        if one_sided and steady and 1 / 3 < -new / old < 3:
            turned = index + int(np.argmax(values[index:] * old < 0))
            evidence = f"the return jumped from {number(old)} to {number(new)}"
            # A quick learner can do the same, but only once it has left its starting level.
            if new < old or abs(old - returns.start) > 0.5 * abs(returns.start):
                yield finding("reward_flip", True, returns.steps[turned], evidence)
                return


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
