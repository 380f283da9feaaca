"""Presets, packaged or in `presets/`: which each layer takes, and how Hydra composes them."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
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

from rlrepro.errors import InputError, suggestion
from rlrepro.experiments.documents import read_document
from rlrepro.experiments.interpolation import with_references

# The harness's own presets, and those beside each study, which are found without importing it.
PACKAGED = (
    Path(__file__).parent / "presets",
    *sorted(Path(__file__).parents[1].glob("studies/*/presets")),
)
OWN = Path("presets")
# Hydra's words for a group that an `override` misses, and for one that is chosen twice.
_ABSENT = re.compile(r"Could not override '(\S+)'")
_TWICE = re.compile(r"Multiple values for (\S+)\. |^(\S+) appears more than once")
Use = Mapping[str, Any]  # by GROUP or GROUP@PACKAGE: a name, a list of names, or None
_PACKAGE = re.compile(r"^\s*#\s*@package +(\S+)", re.MULTILINE)
# Resolvers whose values depend on the machine or the moment, in JSON. A backslash before one
# escapes it, but not a pair of them, which JSON writes as four.
_OUTSIDE = re.compile(r"(?<!\\)(?:\\{4})*\$\{\s*(oc\.env|now|hydra|python_version)\s*:")


def preset_files(own: Path = OWN) -> dict[str, dict[str, Path]]:
    """Files by group and name. A project's own preset hides a packaged one of its name."""
    found: dict[str, dict[str, Path]] = {}
    for folder in (*PACKAGED, own):
        for file in sorted(folder.glob("*/**/[!.]*.yaml")):
            parts = file.relative_to(folder).with_suffix("").parts
            for depth in range(1, len(parts)):
                found.setdefault("/".join(parts[:depth]), {})["/".join(parts[depth:])] = file
    return found


def chosen_presets(use: Any, where: str, own: Path = OWN) -> Use:
    """The checked content of a `use` key. A null name leaves that group out."""
    if not isinstance(use, dict | None):
        raise InputError(f"{where}: write a preset for each group, as in {{agent: ppo-lander}}")
    files = preset_files(own) if use else {}
    chosen: dict[str, Any] = {}
    for key, written in (use or {}).items():
        if (group := key.partition("@")[0]) not in files:
            raise InputError(f"{where}.{key}: unknown group; {suggestion(group, files)}")
        several = isinstance(written, list)
        names = [str(name) for name in (written if several else [written]) if name is not None]
        for name in (name for name in names if name not in files[group]):
            raise InputError(
                f"{where}.{key}: unknown preset {name!r}; {suggestion(name, files[group])}"
            )
        chosen[key] = (names if several else names[0]) if names else None
    return chosen


class Presets:
    """Has Hydra compose them, once for all the arms that choose alike."""

    def __init__(self, own: Path = OWN) -> None:
        self.own = own
        self.files: set[Path] = set()  # all that were read
        self.in_effect: list[Path] = []  # those behind the last answer of `by_layer`
        self.by_arm: dict[tuple[str, str], list[Path]] = {}  # the same for each arm and task
        self._composed: dict[str, tuple[dict[str, Any], set[str], list[Path]]] = {}

    def by_layer(self, uses: Sequence[tuple[str, Use]]) -> list[dict[str, Any]]:
        """The settings that each `use` gives, which comes with the place where it was written.

        As on Hydra's command line, a choice replaces every earlier one in its group, even that
        of a preset's own `defaults`.
        """
        layers: list[dict[str, Any]] = []
        replaced: set[str] = set()
        self.in_effect = []
        unmatched: dict[str, str] = {}  # groups that a preset overrides, and no layer has yet
        for where, use in reversed(uses):
            dropped = replaced | {group for group, name in use.items() if name is None}
            own = {group: name for group, name in use.items() if group not in dropped}
            settings, groups, overridden = self._layer(own, dropped, where)
            unmatched = {g: place for g, place in unmatched.items() if g not in {*use, *groups}}
            unmatched |= dict.fromkeys(overridden - use.keys(), where)
            replaced |= use.keys() | overridden
            layers.insert(0, settings)
        for group, where in sorted(unmatched.items()):
            raise InputError(
                f"{where}: a preset overrides the group {group}, which nothing has chosen; "
                "remove the word override"
            )
        return layers

    def _layer(
        self, use: Use, dropped: set[str], where: str
    ) -> tuple[dict[str, Any], set[str], set[str]]:
        """Its settings, the groups that it reaches, and those that it overrides from outside."""
        if not use:
            return {}, set(), set()

        # Only Hydra knows what the presets' own lists hold, and its refusals say what to move.
        first: dict[str, Any] = {}
        overrides: dict[str, Any] = {}
        while True:
            listed = first | {group: name for group, name in use.items() if group not in overrides}
            defaults = [{group: name} for group, name in listed.items()]
            defaults += [{f"override {group}": name} for group, name in overrides.items()]
            try:
                settings, groups, files = self._compose(defaults)
            except CompositionError as error:
                absent, twice = _ABSENT.search(str(error)), _TWICE.search(str(error))
                if absent and absent[1] not in first:
                    first[absent[1]] = None
                elif twice and (group := twice[1] or twice[2]) in use.keys() - overrides.keys():
                    overrides[group] = use[group]
                else:
                    raise InputError(f"{where}: {error}") from None
                continue
            if not (unwanted := (groups & dropped) - overrides.keys()):
                self.in_effect += files
                return settings, groups, set(first)
            overrides[min(unwanted)] = None  # one at a time, since it may hold the others

    def _compose(
        self, defaults: list[dict[str, Any]]
    ) -> tuple[dict[str, Any], set[str], list[Path]]:
        if (key := json.dumps(defaults)) not in self._composed:
            settings, groups, files = composed(defaults, (self.own, *PACKAGED))
            self._composed[key] = with_references(settings), groups, files
            self.files.update(files)
        return self._composed[key]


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
