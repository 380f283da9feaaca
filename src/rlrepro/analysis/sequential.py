"""How many seeds each arm needs, given the looks that the scores so far allow."""

from itertools import takewhile

from rlrepro.analysis.claims import is_open, judge_hypothesis
from rlrepro.experiments.schema import Experiment
from rlrepro.results.loading import Results


def seeds_wanted(results: Results, experiment: Experiment) -> dict[tuple[str, str], int]:
    """By arm and task. Train the first so many seeds, and ask again until nothing changes.

    A look is judged on the seeds up to it alone, so further seeds in `results` change nothing.
    """
    looks, seeds = experiment.looks, experiment.seed_list
    wanted = {(arm, task): looks[0] for arm in results.arms for task in results.by_task}
    if not experiment.is_sequential:
        return wanted
    held = {}
    for arm, task in wanted:
        scored = set(results.by_task[task].per_seed(arm).index)
        held[arm, task] = len(list(takewhile(scored.__contains__, seeds)))
    for hypothesis in experiment.hypotheses:
        arms = hypothesis.arms
        cells = [cell for cell in wanted if cell[0] in arms and hypothesis.task in (None, cell[1])]
        if (ready := min(held[cell] for cell in cells)) < looks[0]:
            continue
        entry = judge_hypothesis(results, hypothesis, experiment, seeds[:ready])
        reached = entry["seeds_used"]
        if is_open(entry):
            reached = next((look for look in looks if look > reached), reached)
        wanted |= {cell: max(wanted[cell], reached) for cell in cells}
    return wanted
