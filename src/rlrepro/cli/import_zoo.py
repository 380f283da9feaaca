"""`rlrepro import-zoo`: an entry of RL Baselines3 Zoo's hyperparameters, written as a preset."""

import logging
import re
from pathlib import Path

from rlrepro.errors import InputError, suggestion
from rlrepro.experiments.composition import OWN
from rlrepro.experiments.documents import read_mapping, yaml_text
from rlrepro.experiments.interpolation import escaped
from rlrepro.experiments.zoo import ZOO_ALGORITHMS, Recipe, converted, entry_name
from rlrepro.files import write_atomically

log = logging.getLogger(__name__)


def _algorithm(file: Path, given: str | None) -> str:
    if given:
        if (name := given.strip().lower()) not in ZOO_ALGORITHMS:
            raise InputError(f"--algorithm: unknown; {suggestion(given, ZOO_ALGORITHMS)}")
        return name
    names = "|".join(sorted(ZOO_ALGORITHMS, key=len, reverse=True))
    found = set(re.findall(rf"(?<![a-z])(?:{names})(?![a-z])", file.stem.lower()))
    if len(found) != 1:
        raise InputError(
            f"{file}: its name does not tell an algorithm that rlrepro can train; "
            f"add --algorithm with one of {', '.join(ZOO_ALGORITHMS)}"
        )
    return str(found.pop())


def preset_text(recipe: Recipe, algorithm: str, entry: str) -> str:
    budget = f", at {recipe.steps:,} steps" if recipe.steps else ""
    about = f"RL Baselines3 Zoo's {algorithm.upper()} hyperparameters for {entry}{budget}."
    comments = ("@package _global_", about, *recipe.notes)
    header = "".join(f"# {' '.join(line.split())}\n" for line in comments)
    return header + yaml_text(escaped(recipe.settings))


def import_zoo(
    file: Path, env_id: str, algorithm: str | None = None, preset: Path | None = None
) -> Path:
    """Gives the preset's file."""
    if file.suffix == ".py":
        raise InputError(f"{file}: Python is never run; save its hyperparameters as YAML")
    entries, algorithm = read_mapping(file), _algorithm(file, algorithm)
    where = f"{file}: "
    try:
        entry = entry_name(entries, env_id)
        where += f"{entry}: "
        recipe = converted(entries[entry], algorithm, entry)
    except InputError as error:
        raise InputError(f"{where}{error}") from None
    name = re.sub(r"[^a-z0-9]+", "-", f"zoo-{algorithm}-{entry}".lower())
    preset, text = preset or OWN / "agent" / f"{name}.yaml", preset_text(recipe, algorithm, entry)
    if preset.suffix != ".yaml":
        raise InputError(f"{preset}: a preset's name must end in .yaml")
    if preset.exists() and not (preset.is_file() and preset.read_text("utf-8", "replace") == text):
        raise InputError(f"{preset} exists, and differs; remove it, or name another with --preset")
    write_atomically(preset, text)
    named = "YourEnv-v0" if env_id.lower() in ("atari", "default") else env_id
    named = entry if named.lower() == entry.lower() else named
    steps = f"\n    steps: {recipe.steps:_}" if recipe.steps else ""
    log.info("Wrote %s. Zoo's experiment is:", preset)
    log.info("  base:\n    use: {agent: %s}\n    env: {id: %s}%s", preset.stem, named, steps)
    for note in recipe.notes:
        log.warning("%s", note)
    return preset
