"""Preset files as Hydra's input. Hydra's own reader takes YAML 1.1, and DVC's takes 1.2."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra import compose, initialize
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rlrepro.errors import InputError
from rlrepro.experiments.documents import read_document

_PACKAGE = re.compile(r"^\s*#\s*@package +(\S+)", re.MULTILINE)
# Resolvers whose values depend on the machine or the moment.
_OUTSIDE = re.compile(r"(?<!\\)\$\{\s*(oc\.env|now|hydra|python_version)\s*:")


class CompositionError(Exception):
    """Hydra's refusal, in its words."""


class PresetSource(FileConfigSource):
    loaded: list[Path] = []  # by the composition in progress, for which Hydra makes the instances

    @staticmethod
    def scheme() -> str:
        return "preset"

    def load_config(self, config_path: str) -> ConfigResult:
        file = Path(self.path, self._normalize_file_name(config_path))
        content = read_document(file, config_path.split("/")[:-1])
        if not isinstance(content := {} if content is None else content, dict | list):
            raise InputError(f"{file}: write keys with values, as in `gamma: 0.99`, or a list")
        if resolver := _OUTSIDE.search(json.dumps(content)):
            raise InputError(
                f"{file}: ${{{resolver[1]}:...}} would give other settings on another machine, and "
                "copy its value into the results; write the value, or pass it as KEY=VALUE"
            )
        self.loaded.append(file)
        written = file.read_bytes()
        package = _PACKAGE.search(written.decode(json.detect_encoding(written)))
        header = {"package": package[1] if package else None}
        return ConfigResult(self.provider, self.full_path(), OmegaConf.create(content), header)


@contextmanager
def _own_hydra() -> Iterator[ConfigStore]:
    """A program that uses Hydra itself gets its state back, and its configs hide no preset."""
    store, hydra = ConfigStore.instance(), GlobalHydra.instance()
    callers = (store.repo, hydra.hydra)
    store.repo = {"hydra": store.repo["hydra"], **{k: v for k, v in store.repo.items() if "." in k}}
    hydra.clear()
    try:
        with initialize(config_path=None, version_base="1.3"):
            yield store
    finally:
        store.repo, GlobalHydra.instance().hydra = callers


def composed(
    defaults: list[dict[str, Any]], folders: Sequence[Path]
) -> tuple[dict[str, Any], set[str], list[Path]]:
    """A defaults list's unresolved settings, the groups that it reached, and the files it read."""
    Plugins.instance().register(PresetSource)
    PresetSource.loaded = []
    search = [f"preset://{folder.as_posix()}" for folder in folders if folder.is_dir()]
    with _own_hydra() as store:
        store.store("rlrepro", {"defaults": ["_self_", *defaults], "hydra": {"searchpath": search}})
        try:
            config = compose("rlrepro", return_hydra_config=True)
        except (HydraException, OmegaConfBaseException, RecursionError, ValueError) as error:
            raise CompositionError(str(error.__cause__ or error).splitlines()[0]) from None
    settings: Any = OmegaConf.to_container(config)
    return settings, set(settings.pop("hydra")["runtime"]["choices"]), PresetSource.loaded
