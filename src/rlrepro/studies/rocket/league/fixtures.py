"""What an episode is played as, read from the options of `reset`."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from numpy.random import Generator
from pydantic import AfterValidator, Field

from rlrepro import InputError
from rlrepro.studies.rocket.game import fixtures as first
from rlrepro.studies.rocket.league.bots import BOTS
from rlrepro.studies.rocket.league.starts import STARTS
from rlrepro.toolkit.settings import AnyCase, suggestion, validated

RIVALS = ("none", "snapshot", *BOTS)


def _rival(name: str) -> str:
    if ":" in name:
        return name
    if name.lower() not in RIVALS:
        raise ValueError(
            f"{name!r} is no rival, nor an outside bot's module:name; " + suggestion(name, RIVALS)
        )
    return name.lower()


class Fixture(first.Fixture):
    """As in `Rocket-v0`, with more rivals and starts."""

    rival: Annotated[str, AfterValidator(_rival)] = "none"  # type: ignore[assignment]
    start: Annotated[Literal[STARTS], AnyCase] = "anywhere"  # type: ignore[valid-type]


class Options(first.Options):
    fixtures: Annotated[tuple[Fixture, ...], Field(min_length=1, max_length=100)] = (Fixture(),)


def read_fixture(options: Mapping[str, Any], rng: Generator) -> Fixture:
    """A fixture drawn by share, or taken in turn if the episodes are numbered."""
    given = validated(Options, dict(options), "env.options")
    playable = [each for each in given.fixtures if given.opponent or each.rival != "snapshot"]
    if not playable:
        raise InputError(
            "env.options: until the first checkpoint of a stage with `self_play: true` there is "
            "no snapshot to play; add a fixture with another rival"
        )
    turns = [each for each in playable for _ in range(each.share)]
    return turns[rng.integers(len(turns)) if given.episode is None else given.episode % len(turns)]
