"""What only running an arm's code can show to be wrong with it. Each check runs in a worker."""

from contextlib import closing
from pathlib import Path

from rlrepro.errors import InputError
from rlrepro.experiments.agent_settings import LearnerSettings, ScriptedSettings
from rlrepro.experiments.command_settings import CommandSettings
from rlrepro.experiments.imports import imported
from rlrepro.experiments.settings import Settings
from rlrepro.training.environments.conformance import check_environments, require_validation_copy


def check_code(settings: Settings) -> None:
    """The environments, and the functions that the settings name. It needs no torch."""
    named = {
        f"reward.terms.{name}.function": t.function for name, t in settings.reward.terms.items()
    }
    if isinstance(settings.agent, ScriptedSettings):
        named["agent.policy"] = settings.agent.policy
    if isinstance(settings.agent, CommandSettings):
        if not settings.agent.load:
            return  # only the program makes the environment
        named["agent.load"] = settings.agent.load
    for key, path in named.items():
        try:
            if path and not callable(imported(path)):
                raise InputError(f"{path} is not a function")
        except InputError as error:
            raise InputError(f"{key}: {error}") from error
    check_environments(settings)


def check(settings: Settings, seed: int, source: Settings | None = None) -> None:
    """That, and the model as a run builds it. `source` is the arm that it goes on from."""
    check_code(settings)
    if isinstance(settings.agent, LearnerSettings):
        from rlrepro.training.loop import build
        from rlrepro.training.starts import read_trained, untrained

        start = untrained(*build(source, 0, Path())) if source else read_trained(settings, None)
        envs, engine = build(settings, seed, Path(), start)
        with closing(envs):
            if settings.env.processes:
                require_validation_copy(settings)
            if rehearse := getattr(engine, "rehearse", None):
                rehearse()
