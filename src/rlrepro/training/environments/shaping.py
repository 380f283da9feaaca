"""What each shaping term pays for a step."""

from collections.abc import Mapping
from typing import Any

from rlrepro.experiments.imports import imported
from rlrepro.experiments.settings import Ramp, Term


def ramp_factor(ramp: Ramp | None, step: int) -> float:
    """
    >>> [ramp_factor(Ramp(start=100, end=300), step) for step in (0, 100, 150, 300, 999)]
    [0.0, 0.0, 0.25, 1.0, 1.0]
    """
    if ramp is None or step >= ramp.end:
        return 1.0
    return 0.0 if step <= ramp.start else (step - ramp.start) / (ramp.end - ramp.start)


class Shaper:
    def __init__(self, terms: Mapping[str, Term]) -> None:
        self._terms = terms
        self.functions = {
            name: imported(term.function) for name, term in terms.items() if term.function
        }
        self._multipliers = {name: t.multipliers for name, t in terms.items() if t.multipliers}

    def weights(self, stage_weights: Mapping[str, float], step: int) -> dict[str, float]:
        """The ramped weight of each term that pays anything at `step`."""
        ramped = {
            name: stage_weights.get(name, term.weight) * ramp_factor(term.ramp, step)
            for name, term in self._terms.items()
        }
        return {name: weight for name, weight in ramped.items() if weight}

    def pay(
        self,
        weights: Mapping[str, float],
        transition: tuple[Any, Any, Any, dict[str, Any]],
        ledger: dict[str, float],
    ) -> float:
        """The terms' sum for (observation, action, next observation, info), entered in `ledger`."""
        info = transition[-1]
        reported = info.get("reward_terms", {})
        total, functions, multipliers = 0.0, self.functions, self._multipliers
        for name, weight in weights.items():
            value = functions[name](*transition) if name in functions else reported.get(name)
            if not value:
                continue
            paid = weight * float(value)
            if name in multipliers:
                for context, factor in multipliers[name].items():
                    if info.get(context):
                        paid *= factor
            ledger[name] += paid
            total += paid
        return total
