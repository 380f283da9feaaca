"""The files that go with the one `model.zip` of `agent.init_from`. No torch."""

from pathlib import Path

from rlrepro.experiments.agent_settings import InitFrom


def statistics_file(asked: InitFrom) -> Path | None:
    """The saved `VecNormalize`. RL Baselines3 Zoo keeps that of `ENV.zip` in the folder `ENV`."""
    if asked.normalization or not asked.model:
        return Path(asked.normalization) if asked.normalization else None
    model = Path(asked.model)
    places = (model.parent / model.stem, model.parent, *sorted(model.parent.glob("*-v[0-9]*/")))
    names = ("vecnormalize.pkl", "vec_normalize.pkl")
    return next((f for place in places for name in names if (f := place / name).is_file()), None)


def files_of_model(asked: InitFrom) -> list[Path]:
    """All that a run reads of it."""
    model = Path(asked.model or "")
    beside = (model.with_name("policy.json"), model.with_name("run.json"), statistics_file(asked))
    return [model, *(file for file in beside if file and file.is_file())]
