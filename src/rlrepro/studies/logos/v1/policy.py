"""A way to choose settings, as a file holds it: presets, a rule or a small network."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rlrepro import InputError
from rlrepro.studies.logos.v1 import earlier_policies as earlier
from rlrepro.studies.logos.v1.dataset import FORMAT
from rlrepro.studies.logos.v1.features import NAMES, Features, describe
from rlrepro.studies.logos.v1.fit import follow_rule
from rlrepro.studies.logos.v1.images import Raster
from rlrepro.studies.logos.v1.nodes import count_nodes
from rlrepro.studies.logos.v1.similarity import Floats, drawn, similarity, windows
from rlrepro.studies.logos.v1.tracer.settings import SETTINGS, Setting
from rlrepro.studies.logos.v1.tracer.tracing import Tracer
from rlrepro.studies.logos.v1.tries import (
    MAX_TRACES,
    OBSERVATION_SIZE,
    OF_SETTINGS,
    Observation,
    Try,
    features_in,
    kept,
    observe,
    tries_in,
)
from rlrepro.toolkit.files import read_versioned

SHIPPED = Path(__file__).with_name("policy.json")


@dataclass(frozen=True)
class Policy:
    traces: int
    choose: Callable[[Observation], Setting]

    def tries(self, features: Features, attempt: Callable[[Setting], Try]) -> list[Try]:
        """An episode, in which `attempt` measures a setting against the input."""
        tries: list[Try] = []
        for _ in range(self.traces):
            tries.append(attempt(self.choose(observe(tries, features))))
        return tries

    def best_trace(self, raster: Raster) -> tuple[Setting, str]:
        tracer, reference, features = Tracer(raster), windows(raster.seen), describe(raster.seen)
        measured: dict[str, Try] = {}  # by document, since settings often agree

        def attempt(setting: Setting) -> Try:
            if (svg := tracer(setting)) not in measured:
                measured[svg] = Try(
                    setting, similarity(drawn(svg, raster), reference), count_nodes(svg)
                )
            return measured[svg]._replace(setting=setting)

        setting = kept(self.tries(features, attempt)).setting
        return setting, tracer(setting)


def read_policy(path: Path = SHIPPED) -> Policy | earlier.VTracerPolicy:
    try:
        document = read_versioned(path, FORMAT)
        if document["format"] == 1:
            return earlier.VTracerPolicy(_network(document, earlier.INPUTS, earlier.OUTPUTS))
        return from_document(document)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror})") from error
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a policy that the study's `export` wrote") from error


def from_document(document: dict[str, Any]) -> Policy:
    """Raises ValueError if the document does not fit `Logos-v1`."""
    second = document.get("format") == 2
    if "presets" in document:
        setting = earlier.nearest_setting if second else Setting
        presets = [SETTINGS[SETTINGS.index(setting(**fields))] for fields in document["presets"]]
        policy = Policy(len(presets), lambda observation: presets[tries_in(observation)])
    elif "rule" in document:
        rule = _checked(document["rule"])
        policy = Policy(1, lambda observation: follow_rule(rule, features_in(observation)))
    elif second:
        logits = _network(document, OF_SETTINGS + len(earlier.ACTIONS_2), len(earlier.ACTIONS_2))
        policy = Policy(document["traces"], partial(earlier.nearest_choice, logits))
    else:
        logits = _network(document, OBSERVATION_SIZE, len(SETTINGS))
        policy = Policy(
            document["traces"], lambda observation: SETTINGS[logits(observation).argmax()]
        )
    if policy.traces not in range(1, MAX_TRACES + 1):
        raise ValueError(f"a policy makes 1 to {MAX_TRACES} traces")
    return policy


def _checked(rule: dict[str, Any]) -> dict[str, Any]:
    if "feature" not in rule:
        return SETTINGS[SETTINGS.index(Setting(**rule))]._asdict()
    test = {"feature": NAMES[NAMES.index(rule["feature"])], "threshold": float(rule["threshold"])}
    return test | {side: _checked(rule[side]) for side in ("below", "above")}


def _network(
    document: dict[str, Any], inputs: int, outputs: int
) -> Callable[[Observation], Floats]:
    layers = [(np.array(each["weights"]), np.array(each["biases"])) for each in document["layers"]]

    def logits(observation: Observation) -> Floats:
        values = observation.astype(float)
        for depth, (weights, biases) in enumerate(layers):
            values = weights @ (np.tanh(values) if depth else values) + biases
        return values

    if logits(np.zeros(inputs, np.float32)).shape != (outputs,):
        raise ValueError("the network is for another environment")
    return logits
