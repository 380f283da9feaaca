"""A way to choose settings, as a file holds it: presets or a small network, run without torch."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rlrepro import InputError
from rlrepro.studies.logos.v1 import format_1
from rlrepro.studies.logos.v1.dataset import FORMAT
from rlrepro.studies.logos.v1.features import Features, describe
from rlrepro.studies.logos.v1.images import Raster
from rlrepro.studies.logos.v1.similarity import Floats, drawn, similarity, windows
from rlrepro.studies.logos.v1.tracer.settings import SETTINGS, Setting
from rlrepro.studies.logos.v1.tracer.tracing import Tracer
from rlrepro.studies.logos.v1.tries import (
    MAX_TRACES,
    OBSERVATION_SIZE,
    Observation,
    Try,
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
        measured: dict[str, Try] = {}  # by document, since settings often agree on a large image

        def attempt(setting: Setting) -> Try:
            if (svg := tracer(setting)) not in measured:
                measured[svg] = Try(setting, similarity(drawn(svg, raster), reference), len(svg))
            return measured[svg]._replace(setting=setting)

        setting = kept(self.tries(features, attempt), features).setting
        return setting, tracer(setting)


def read_policy(path: Path = SHIPPED) -> Policy | format_1.Policy:
    try:
        document = read_versioned(path, FORMAT)
        if document["format"] == 1:
            return format_1.Policy(_network(document, format_1.INPUTS, format_1.OUTPUTS))
        return from_document(document)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror})") from error
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a policy that the study's `export` wrote") from error


def from_document(document: dict[str, Any]) -> Policy:
    """Raises ValueError if the document does not fit `Logos-v1`."""
    if "presets" in document:
        presets = [SETTINGS[SETTINGS.index(Setting(**fields))] for fields in document["presets"]]
        policy = Policy(len(presets), lambda observation: presets[tries_in(observation)])
    else:
        logits = _network(document, OBSERVATION_SIZE, len(SETTINGS))
        policy = Policy(
            document["traces"], lambda observation: SETTINGS[logits(observation).argmax()]
        )
    if policy.traces not in range(1, MAX_TRACES + 1):
        raise ValueError(f"a policy makes 1 to {MAX_TRACES} traces")
    return policy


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
