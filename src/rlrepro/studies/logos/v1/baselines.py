"""The scripted arms. Like the agent, they act on the observation alone."""

from pathlib import Path
from typing import Any

from rlrepro import InputError
from rlrepro.studies.logos.v1.dataset import FORMAT
from rlrepro.studies.logos.v1.env import LogoEnv
from rlrepro.studies.logos.v1.fit import follow_rule
from rlrepro.studies.logos.v1.tracer.settings import DEFAULTS, SETTINGS, Setting
from rlrepro.studies.logos.v1.tries import MAX_TRACES, Observation, features_in, tries_in
from rlrepro.toolkit.files import read_versioned


def _fitted(file: str) -> dict[str, Any]:
    document = read_versioned(Path(file), FORMAT)
    if document["format"] != FORMAT:
        raise InputError(f"{file} holds settings that Logos-v1 lacks; run the stage `fit` again")
    return document


def defaults(env: LogoEnv, observation: Observation) -> int:
    return SETTINGS.index(DEFAULTS)


class RandomSearch:
    """Different settings at random, but never VTracer's defaults, which are seldom the best."""

    def __call__(self, env: LogoEnv, observation: Observation) -> int:
        if not tries_in(observation):
            places = [place for place, setting in enumerate(SETTINGS) if setting.palette != "none"]
            self._drawn = env.np_random.choice(places, MAX_TRACES, replace=False)
        return int(self._drawn[tries_in(observation)])


class Presets:
    """The best set of `traces` settings on the training logos, in turn."""

    def __init__(self, file: str, traces: int) -> None:
        self._settings = _fitted(file)["presets"][str(traces)]

    def __call__(self, env: LogoEnv, observation: Observation) -> int:
        turn = tries_in(observation) % len(self._settings)
        return SETTINGS.index(Setting(**self._settings[turn]))


class Rule:
    """One setting, from the fitted decision tree over the image's features."""

    def __init__(self, file: str) -> None:
        self._tree = _fitted(file)["rule"]

    def __call__(self, env: LogoEnv, observation: Observation) -> int:
        return SETTINGS.index(follow_rule(self._tree, features_in(observation)))
