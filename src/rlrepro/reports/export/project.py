"""The project's files that an archive needs, so that `verify` works in it on another machine."""

import os
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlrepro.errors import InputError
from rlrepro.experiments.arms import presets_used
from rlrepro.experiments.documents import read_mapping, yaml_text
from rlrepro.experiments.plan import Folders, Plan
from rlrepro.experiments.reading import pipeline_folder
from rlrepro.experiments.revisions import FOLDER, checkout
from rlrepro.experiments.sources import files_under
from rlrepro.planning import registering
from rlrepro.planning.dependencies import Tracer
from rlrepro.reports.export.archive import Content
from rlrepro.reports.export.paper import Rewrite, rewritten
from rlrepro.results.description import read_description, recorded_commits
from rlrepro.training.reads.lists import recorded_files

# The keys of an experiment file that an archive has. The others say where this author works.
EXPORTED = (
    *("format", "question", "notes", "hypotheses", "targets", "items", "alpha", "seeds", "base"),
    *("tasks", "arms", "inputs", "libraries", "secrets", "scores", "compress", "report", "search"),
    *("varies", "joined"),
)
PROSE = ("question", "notes", "claim")
_TABLES = (".csv", ".csv.bz2", ".json", ".parquet")


@dataclass(frozen=True)
class Project:
    """Files by their names in the archive."""

    experiment: str
    documents: dict[str, Path]  # experiment files and params.yaml, which are written anew
    settings: dict[str, Path]  # presets and the results' records, in which paths are relocated
    verbatim: dict[str, Path]  # code, data and tables
    withheld: list[str]  # files that runs may read, but that git ignores or that lie outside
    moved: dict[str, str]  # inputs that lie outside the project, from their paths as written

    def relocated(self, text: str) -> str:
        """With the paths that work in the archive."""
        here = {f"{folder.as_posix()}/": "" for folder in (Path.cwd(), Path.cwd().resolve())}
        for old, new in (self.moved | here).items():
            end = "" if old.endswith("/") else r"(?![\w.-])"
            if old.strip("/"):
                text = re.sub(rf"(?<![\w./-]){re.escape(old)}{end}", new, text)
        return text

    def files(self, prose: Rewrite) -> dict[str, Content]:
        """`prose` rewrites the question, the notes and the claims."""
        files: dict[str, Content] = {}
        for name, path in self.documents.items():
            document = rewritten(read_mapping(path), self.relocated)
            if path.name == "params.yaml":
                document = {"defaults": _exported(document.get("defaults") or {}, prose)}
            else:
                document = _exported(document, prose)
            files[name] = yaml_text(document, width=100)
        for name, path in self.settings.items():
            text = self.relocated(path.read_bytes().decode(errors="surrogateescape"))
            if path.name == registering.NAME:  # it must still know an arm whose paths have moved
                about = read_description(path.parent)
                forms = (about, rewritten(about, self.relocated))
                for old, new in zip(*map(registering.digests_of_settings, forms), strict=True):
                    text = text.replace(old, new)
            files[name] = text.encode(errors="surrogateescape")
        return files | self.verbatim | {self.experiment: files[self.experiment]}


def _exported(document: dict[str, Any], prose: Rewrite) -> dict[str, Any]:
    def reworded(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(reworded, part))
        return part and part | {key: prose(str(part[key])) for key in PROSE if part.get(key)}

    kept = reworded({key: value for key, value in document.items() if key in EXPORTED})
    return dict(kept | {key: reworded(kept[key]) for key in kept.keys() & {"hypotheses"}})


def project_of(plan: Plan, out: Path, included: Sequence[Path] = ()) -> Project:
    """Files that git ignores are withheld, unless they are, or lie in, one of `included`."""
    for path in (path for path in included if not path.exists()):
        raise InputError(f"--include: {path} does not exist; name it from the working folder")
    results = Folders(out, plan.name).results
    documents: dict[str, Path] = {}
    presets: dict[str, Path] = {}
    observed = recorded_files(results)
    read = {place: path for path in observed if (place := _inside(path))}
    moved: dict[str, str] = {}
    commits = recorded_commits(read_description(results))
    for one in _with_starts(plan):
        documents |= _documents(one.file)
        used = presets_used(one.experiment, one.file, commits)
        presets |= {path.as_posix(): path for path in used if not path.is_absolute()}
        for source, path, is_module in _sources(one):
            if not (place := source if is_module else _inside(path)):
                place = moved[source] = moved.get(source) or f"inputs/{len(moved) + 1}/{path.name}"
            read |= {(place / f.relative_to(path)).as_posix(): f for f in files_under(path)}
    private = _private([*read.values(), *presets.values()])
    asked = [path.resolve() for path in included]
    private = {file for file in private if not any(map(file.resolve().is_relative_to, asked))}
    withheld = sorted(name for name, path in (read | presets).items() if path in private)
    placed = {path.resolve() for path in read.values()}
    withheld += [path.as_posix() for path in observed if path.resolve() not in placed]
    verbatim, settings = (
        {name: path for name, path in files.items() if path not in private}
        for files in (read, presets)
    )
    for commit in commits.values():
        settings[f"{FOLDER}/{commit}/.keep"] = Path(os.devnull)  # it may need no file at all
        for name, path in _files_at(commit, plan, results, commits).items():
            if path.is_relative_to(checkout(commit).top) or any(map(path.is_relative_to, asked)):
                verbatim[name] = path
            else:
                withheld.append(name)
    for folder in _result_folders(results):
        for table in (f for f in folder.glob("[!.]*") if f.name.endswith(_TABLES)):
            kind = settings if table.suffix == ".json" else verbatim
            kind[f"results/{folder.name}/{table.name}"] = table
    return Project(next(iter(documents)), documents, settings, verbatim, withheld, moved)


def _files_at(commit: str, plan: Plan, results: Path, commits: dict[str, str]) -> dict[str, Path]:
    """What the arms of a revision need of it, by their names in the archive. Links are followed."""
    root = checkout(commit).folder
    used = (
        *recorded_files(results, commit, root),
        *presets_used(plan.experiment, plan.file, commits),
    )
    files = {path.relative_to(root): path for path in used if path.is_relative_to(root)}
    for arm in (arm for arm in plan.every_arm() if arm.settings.revision == commit):
        for name, source in (arm.sources | arm.test_sources).items():
            files |= {name / f.relative_to(source.path): f for f in files_under(source.path)}
    return {
        Path(FOLDER, commit, name).as_posix(): path.resolve()
        for name, path in files.items()
        if _inside(name) == name.as_posix() and name.parts[0] != "rlrepro"
    }


def _with_starts(plan: Plan) -> Iterator[Plan]:
    """It, and the experiments that its arms start from."""
    yield plan
    for arm in plan.every_arm():
        if arm.start and arm.start.plan:
            yield from _with_starts(arm.start.plan)


def _documents(file: Path) -> dict[str, Path]:
    name, params = (
        _inside(file) or f"experiments/{file.name}",
        pipeline_folder(file) / "params.yaml",
    )
    beside = Path(name).parent if params.parent == file.parent else Path()
    return {name: file} | ({(beside / params.name).as_posix(): params} if params.is_file() else {})


def _private(files: Collection[Path]) -> set[Path]:
    """Those that git ignores, and any `.env`.

    Git is asked in each file's own folder, which may belong to another repository. A link counts as
    ignored if it or its target is.
    """
    private = {file for file in files if re.fullmatch(r"\.env(rc|\..*)?|\.netrc", file.name)}
    by_folder: dict[Path, dict[bytes, set[Path]]] = defaultdict(lambda: defaultdict(set))
    for file in files if shutil.which("git") else ():
        for place in (file.resolve(), *filter(Path.is_symlink, (file, *file.parents))):
            by_folder[place.parent][os.fsencode(f"./{place.name}")].add(file)
    for folder, names in by_folder.items():
        command = ["git", "check-ignore", "--stdin", "-z"]
        done = subprocess.run(command, cwd=folder, input=b"\0".join(names), capture_output=True)
        private.update(*(names[name] for name in done.stdout.split(b"\0")[:-1]))
    return private


def _inside(path: Path) -> str:
    """Its path from the working folder, or nothing. A symbolic link lies where the link is."""
    whole = path.parent.resolve() / path.name
    if not path.is_absolute() and ".." not in path.parts:
        return path.as_posix()
    for candidate, here in ((path, Path.cwd()), (whole, Path.cwd().resolve())):
        if candidate.is_relative_to(here) and ".." not in candidate.parts:
            return candidate.relative_to(here).as_posix()
    return ""


def _sources(plan: Plan) -> Iterator[tuple[str, Path, bool]]:
    """Modules are named by their import paths, so that the working folder finds them all."""
    found = {
        name: (source.path, source.path.resolve() in source.code)
        for arm in plan.every_arm()
        if not arm.settings.revision
        for name, source in (arm.sources | arm.test_sources).items()
    }
    sections = Tracer().trace(plan.experiment.report.sections).modules
    for name, (path, is_module) in ({n: (p, True) for n, p in sections.items()} | found).items():
        if not (is_module and name.startswith("rlrepro/")):  # the studies come with the package
            yield name, path, is_module and bool(_inside(Path(name)) == name)


def _result_folders(results: Path) -> list[Path]:
    """A study's further stages write results/NAME-STAGE, which its sections read."""
    further = sorted(results.parent.glob(f"{results.name}-*/"))
    marks = ("experiment.json", registering.NAME)
    # Another experiment's name may begin with this one's, and it may have stages too.
    others = tuple(f"{f.name}-" for f in further if any((f / name).exists() for name in marks))
    return [results, *(f for f in further if not f"{f.name}-".startswith(others))]
