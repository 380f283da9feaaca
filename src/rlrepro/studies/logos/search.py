"""Searches over the agent's own actions: for the oracle, and for the best fixed setting."""

from collections.abc import Callable

from rlrepro.studies.logos.env.actions import CURVE_FIELDS, DEFAULTS, Setting, variations

Score = Callable[[Setting], float]

# Fields that act together are tried in every combination.
BLOCKS = (
    ("color_precision", "layer_difference"),
    ("filter_speckle",),
    CURVE_FIELDS,
    ("upscale", "colormode", "hierarchical"),
)


def climb(score: Score, start: Setting, blocks: tuple[tuple[str, ...], ...] = BLOCKS) -> Setting:
    """Take the best values of one block after another, until no block gains."""
    best, before = start, None
    while best != before:
        before = best
        for fields in blocks:
            best = max([best, *variations(best, fields)], key=score)
    return best


def oracle(score: Score) -> Setting:
    """Climb from the upscaled defaults. Layering changes which curves fit best, so try all curves
    under the other layering too, and climb on if that is better."""
    first = climb(score, Setting(upscale=2))
    other = "cutout" if first.hierarchical == "stacked" else "stacked"
    others = variations(first._replace(colormode="color", hierarchical=other), CURVE_FIELDS)
    return climb(score, max([first, DEFAULTS, *others], key=score))
