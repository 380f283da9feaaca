"""Whether an arm can use a compiled simulator, found without compiling anything."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from rlrepro.errors import InputError
from rlrepro.experiments.agent_settings import LearnerSettings
from rlrepro.experiments.settings import EnvSettings, Settings
from rlrepro.training.environments.building import make_env, reset_options
from rlrepro.training.environments.probing import Facts
from rlrepro.training.environments.spaces import Translation
from rlrepro.training.simulators.catalogue import AnySimulator, simulator_of
from rlrepro.training.simulators.interface import chosen_numbers

_OR_GYMNASIUM = "or write `simulator: gymnasium`"


@dataclass(frozen=True)
class Description:
    simulator: AnySimulator
    spaces: Translation
    limit: int  # of an episode's steps, or 0
    kwargs: dict[str, Any]  # with those that the id registers

    def parameters(self, kwargs: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, float]:
        """An episode's. Raises `InputError`, with a message that starts at the key under `env`."""
        simulator, numbers = self.simulator, dict[str, float]()
        for key, defaults, given in (
            ("kwargs", simulator.parameters, {**self.kwargs, **kwargs}),
            ("options", simulator.options, options),
        ):
            try:
                numbers |= chosen_numbers(defaults, given)
            except InputError as error:
                raise InputError(f"{key}.{error}") from None
        return numbers


def describe(settings: EnvSettings) -> Description:
    """Raises `InputError`, with a message that starts at the key under `env`."""
    if settings.wrappers:
        raise InputError(
            f"wrappers: a compiled simulator cannot run {settings.wrappers[0].wrapper}, which is "
            f"Python; remove it, {_OR_GYMNASIUM}"
        )
    if settings.processes:
        raise InputError(f"processes: a compiled simulator needs none; remove it, {_OR_GYMNASIUM}")
    if settings.pass_seed:
        raise InputError(f"pass_seed: a compiled simulator takes none; remove it, {_OR_GYMNASIUM}")
    with closing(make_env(settings)) as env:
        spec, simulator = env.spec, simulator_of(env)
        assert spec is not None
        if simulator is None:
            raise InputError(
                f"simulator: {settings.id} has no compiled simulator; write one with "
                f"rlrepro.Simulator, {_OR_GYMNASIUM}"
            )
        for wrapper in spec.additional_wrappers:
            raise InputError(
                f"id: a compiled simulator cannot run the wrapper {wrapper.name}, which "
                f"{settings.id} registers; name another id, {_OR_GYMNASIUM}"
            )
        if settings.numbered and "episode" not in simulator.options:
            raise InputError(
                f"numbered: the simulator has no option `episode`; remove it, {_OR_GYMNASIUM}"
            )
        kwargs = {name: value for name, value in spec.kwargs.items() if name != "render_mode"}
        spaces = Translation(env.observation_space, env.action_space)
        description = Description(simulator, spaces, spec.max_episode_steps or 0, kwargs)
    description.parameters({}, reset_options(settings, 0))
    return description


def _simulated(settings: Settings) -> Iterator[tuple[str, EnvSettings]]:
    """The environments of training and validation, by the key that sets them."""
    yield "env", settings.env
    for place, stage in enumerate(settings.curriculum):
        changes = {"kwargs": stage.kwargs, "options": stage.options}
        yield f"curriculum.{place}", settings.env.changed(changes)
    if settings.evaluation.validation_episodes:
        yield "evaluation.validation_env", settings.validation_env


def check_simulator(settings: Settings) -> None:
    """Refuse, by its key, whatever the arm asks that its compiled simulator cannot do."""
    if not settings.learns:
        return
    for place, stage in enumerate(settings.curriculum):
        if stage.self_play and settings.env.simulator == "compiled":
            raise InputError(
                f"curriculum.{place}.self_play: a compiled simulator cannot open an opponent; "
                f"remove it, {_OR_GYMNASIUM}"
            )
    for key, env in _simulated(settings):
        if env.simulator == "compiled":
            try:
                describe(env)
            except InputError as error:
                raise InputError(f"{key}.{error}") from None


def simulator_advice(settings: Settings, facts: Facts) -> tuple[str, ...]:
    """Lines for `plan`, if the arm could train in a compiled simulator and does not."""
    learns_here = isinstance(settings.agent, LearnerSettings)
    if not (facts.simulated and learns_here) or settings.env.simulator == "compiled":
        return ()
    compiled = settings.env.changed({"simulator": "compiled"})
    try:
        check_simulator(settings.model_copy(update={"env": compiled}))
    except InputError:
        return ()
    return (f"{compiled.id} has a compiled simulator. To use it, write env.simulator: compiled.",)
