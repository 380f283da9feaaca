"""The scripted arms. Like the agent, they act on the observation alone."""

from pathlib import Path

from rlrepro.studies.logos.v1.dataset import FORMAT
from rlrepro.studies.logos.v1.env import LogoEnv
from rlrepro.studies.logos.v1.tracer.settings import DEFAULTS, SETTINGS, Setting
from rlrepro.studies.logos.v1.tries import MAX_TRACES, Observation, features_in, tries_in
from rlrepro.toolkit.files import read_versioned


def defaults(env: LogoEnv, observation: Observation) -> int:
    return SETTINGS.index(DEFAULTS)


class RandomSearch:
    """Different settings at random, all with a palette: those without one are seldom the best."""

    def __call__(self, env: LogoEnv, observation: Observation) -> int:
        if not tries_in(observation):
            places = [place for place, setting in enumerate(SETTINGS) if setting.palette != "none"]
            self._drawn = env.np_random.choice(places, MAX_TRACES, replace=False)
        return int(self._drawn[tries_in(observation)])


class Presets:
    """The best set of `traces` settings on the training logos, in turn."""

    def __init__(self, file: str, traces: int) -> None:
        self._settings = read_versioned(Path(file), FORMAT)["presets"][str(traces)]

    def __call__(self, env: LogoEnv, observation: Observation) -> int:
        turn = tries_in(observation) % len(self._settings)
        return SETTINGS.index(Setting(**self._settings[turn]))


class Rule:
    """One setting, from the fitted decision tree over the image's features."""

    def __init__(self, file: str) -> None:
        self._tree = read_versioned(Path(file), FORMAT)["rule"]

    def __call__(self, env: LogoEnv, observation: Observation) -> int:
        features, node = features_in(observation), self._tree
        while "feature" in node:
            node = node["below" if features[node["feature"]] <= node["threshold"] else "above"]
        return SETTINGS.index(Setting(**node))
