"""Opening an experiment's W&B runs, always under the same ids."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from unittest.mock import patch

from rlrepro.errors import InputError
from rlrepro.experiments.plan import Plan, with_variant
from rlrepro.experiments.schema import TrackingSettings
from rlrepro.files import value_digest
from rlrepro.migrations.runs import original_name
from rlrepro.tracking.curves import Point
from rlrepro.tracking.status import Watched

if TYPE_CHECKING:
    from wandb import Api, Run

Mode = Literal["offline", "online", "disabled"]
# W&B's own spellings of WANDB_MODE, the old ones included.
_MODES: dict[str, Mode] = {
    "offline": "offline",
    "dryrun": "offline",
    "online": "online",
    "run": "online",
    "disabled": "disabled",
}
INIT_TIMEOUT = 20.0  # seconds
FINISH_TIMEOUT = 60.0
# How the names of the settings start that a run takes over from W&B's variables and files.
_INHERITED = (
    *("base_url", "app_url", "api_key", "identity_token_file", "credentials_file"),
    *("entity", "organization", "run_tags", "http_proxy", "https_proxy", "insecure_disable_ssl"),
    *("x_proxies", "x_extra_http_headers", "x_file_", "x_graphql_", "x_service_", "x_stats_core"),
)


def wandb_mode(tracking: TrackingSettings) -> Mode:
    """WANDB_MODE if it is set, and otherwise the experiment's setting."""
    chosen = os.environ.get("WANDB_MODE", "").strip().lower() or tracking.wandb
    if chosen not in _MODES:
        raise InputError(f"WANDB_MODE is {chosen!r}; set it to offline, online or disabled")
    return _MODES[chosen]


def destination(tracking: TrackingSettings) -> dict[str, Any]:
    """The project and entity. W&B's own variables stand in for settings that the file omits."""
    named = "project" in tracking.model_fields_set
    return {
        "project": tracking.project if named else os.getenv("WANDB_PROJECT", tracking.project),
        "entity": tracking.entity or os.getenv("WANDB_ENTITY"),
    }


def destination_variables() -> list[str]:
    """What must go wherever the key goes, or a private server's would be sent to the public one."""
    import wandb

    # `wandb login --host` keeps the server's address there.
    file = Path(os.getenv("WANDB_CONFIG_DIR") or "~/.config/wandb", "settings")
    settings, server = wandb.Settings(silent=True, settings_system=str(file)), "WANDB_BASE_URL"
    settings.update_from_system_settings()
    if "base_url" in settings.model_fields_set and server not in os.environ:
        server += f"={settings.base_url}"
    return [server, "WANDB_ENTITY", "WANDB_MODE", "WANDB_PROJECT"]


@contextmanager
def wandb_environment(home: Path, mode: Mode) -> Iterator[None]:
    """The settings that W&B takes only from the environment. The user's own values win."""
    defaults = {
        "WANDB_ERROR_REPORTING": "false",
        "WANDB_DATA_DIR": str(home / "wandb" / "data"),
        "WANDB_CACHE_DIR": str(home / "wandb" / "cache"),
        "WANDB_SILENT": "true",
    }
    changes = {name: value for name, value in defaults.items() if name not in os.environ}
    changes["WANDB_MODE"] = mode
    before = {name: os.environ[name] for name in changes if name in os.environ}
    os.environ.update(changes)
    try:
        yield
    finally:
        for name in changes:
            os.environ.pop(name, None)
        os.environ.update(before)


@contextmanager
def wandb_service() -> Iterator[None]:
    """Stop W&B's service after the block, unless the caller had one running already.

    It would keep our settings for the caller's own runs, and refuse the id of a run that it failed
    to open.
    """
    callers = "WANDB_SERVICE" in os.environ
    try:
        yield
    finally:
        if not callers and "wandb" in sys.modules:
            sys.modules["wandb"].teardown()


def run_id(experiment: str, run: Watched) -> str:
    """Changes exactly when the run's curves may."""
    return value_digest(
        [with_variant(experiment), *run.id.columns.values(), original_name(run.folder)]
    )[:16]


def describe_experiment(plan: Plan) -> dict[str, Any]:
    """The question, hypotheses and targets, as configuration."""
    stated = plan.experiment.model_dump(mode="json", include={"question", "hypotheses", "targets"})
    variant = {"dvc_experiment": "DVC_EXP_NAME", "commit": "DVC_EXP_BASELINE_REV"}
    told = {key: os.environ[name] for key, name in variant.items() if name in os.environ}
    return {"experiment": plan.name, **told, **stated}


def describe_run(plan: Plan, run: Watched) -> dict[str, Any]:
    """The arguments of `wandb.init` for one run."""
    settings = plan.arm(run.id.arm, run.id.task).settings.model_dump(mode="json")
    return {
        "id": run_id(plan.name, run),
        "name": with_variant(run.name),
        "job_type": run.id.arm,
        "config": {**describe_experiment(plan), **run.id.columns, **settings},
    }


def _require_key() -> None:
    import wandb

    if not wandb.login(prompt=False, verify=False):
        raise InputError("there is no API key; run `wandb login` or set WANDB_API_KEY")


def connect() -> "Api":
    """Raises unless the server answers, and accepts the key."""
    import wandb

    _require_key()
    return wandb.Api(timeout=int(INIT_TIMEOUT))


def ids_on_server(api: "Api", plan: Plan) -> set[str]:
    """Of the experiment's runs. A deleted one is not among them."""
    where = destination(plan.experiment.tracking)
    path = "/".join(filter(None, [where["entity"], where["project"]]))
    try:
        group = with_variant(plan.name)
        return {run.id for run in api.runs(path, filters={"group": group}, per_page=500)}
    except ValueError:  # there is no such project yet
        return set()


@contextmanager
def _nothing_gathered() -> Iterator[None]:
    """A run that starts in the block knows how to reach the server, and nothing else of this place.

    W&B would add the host, the program, the remote, a sweep's id and parameters, and the content of
    `config-defaults.yaml`. No argument of `init` turns those off.
    """
    import wandb

    session = wandb.setup()
    kept = {name: value for name, value in session.settings if name.startswith(_INHERITED)}
    with (
        patch.multiple(session, _settings=wandb.Settings(**kept), _sweep_config=None),
        patch("wandb.sdk.wandb_config.Config._load_defaults"),
    ):
        yield


def open_run(
    plan: Plan, home: Path, mode: Mode, description: dict[str, Any], must_exist: bool = False
) -> "Run":
    """Start a W&B run. Online, continue the one with this id if the server has it."""
    import wandb  # takes seconds, and offline training never needs it

    if mode == "online":
        _require_key()
    claims = [hypothesis.claim for hypothesis in plan.experiment.hypotheses]
    home.mkdir(parents=True, exist_ok=True)
    with _nothing_gathered():
        return wandb.init(
            **description,
            **destination(plan.experiment.tracking),
            group=with_variant(plan.name),
            notes="\n".join(filter(None, [plan.experiment.question, *claims])),
            dir=home,
            mode=mode,
            resume="must" if must_exist else "allow" if mode == "online" else None,
            reinit="create_new",  # beside any run that the caller has open
            settings=wandb.Settings(
                silent=True,
                console="off",
                symlink=False,
                init_timeout=INIT_TIMEOUT,
                finish_timeout=FINISH_TIMEOUT,
                finish_timeout_raises=True,
                # The default interrupts the main thread, and so every run of the experiment.
                stop_fn=lambda: None,
                # This process does not train, so what W&B would record of it misleads. Its system
                # monitor would also look for a cloud's metadata service.
                x_disable_stats=True,
                x_disable_meta=True,
                x_disable_machine_info=True,
                x_save_requirements=False,
                disable_git=True,
                save_code=False,
                sagemaker_disable=True,
            ),
        )


def log_points(run: "Run", points: Iterable[Point]) -> None:
    for point in points:
        run.log(dict(point.values), step=point.step, commit=True)
