"""Which stages `run` can leave out: those whose inputs and outputs are as it last left them."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from rlrepro.experiments.plan import Folders, Plan, state_folder
from rlrepro.experiments.revisions import folder_at
from rlrepro.experiments.sources import CLUTTER, files_under, stamp_of
from rlrepro.files import file_digest, read_json_object, value_digest, write_json
from rlrepro.store.certificate import PACKAGE
from rlrepro.training.reads import lists
from rlrepro.training.reads.watcher import is_output

MAX_FILES = 5000  # in a larger project, filming again is quicker than looking at them all
_FILMED = ("videos", "preview")


class Skipping:
    """`train` is never left out, and has checked the runs' files and reads before this is asked."""

    def __init__(self, plan: Plan, folders: Folders, command: str) -> None:
        self._plan, self._folders, self._command = plan, folders, command
        place, notes = value_digest(str(folders.out.resolve()))[:8], state_folder(folders.out)
        self._file = notes / "stages" / f"{folders.name}-{place}.json"
        self._index_file = notes / "stages" / f".index-{place}.json"  # which all reports share
        self._software = [_harness(), sys.version, _libraries()]
        self._project = _files_beside_code(plan)

    def is_done(self, stage: str) -> bool:
        if stage == "report" and read_json_object(self._index_file) != self._index():
            return False
        then = read_json_object(self._file).get(stage)
        return then is not None and then == self._state(stage)

    def note_done(self, stage: str) -> None:
        with suppress(OSError):  # it would only be done again
            write_json(self._file, read_json_object(self._file) | {stage: self._state(stage)})
            if stage == "report":
                write_json(self._index_file, self._index())

    def _state(self, stage: str) -> str | None:
        """From the method of its name. None if it cannot be known."""
        if (own := getattr(self, f"_{stage}")()) is None:
            return None
        folders = self._folders
        records = (f for f in _files(folders.runs) if f.parent == folders.runs or f.stem == "run")
        shared = _contents(folders.out, [*_files(folders.plan), *records])
        return value_digest([self._software, shared, own])

    def _question(self) -> list[Any]:
        dump, unused = self._plan.experiment.model_dump_json, {"tracking", "cluster"}
        results = _contents(self._folders.out, _files(self._folders.results))
        return [dump(exclude=unused), dump(exclude=unused, exclude_unset=True), results]

    def _evaluate(self) -> Any:
        for commit in {arm.settings.revision for arm in self._plan.every_arm()}:
            reads = lists.recorded_reads(self._folders.results, commit)
            if lists.differences(reads, folder_at(commit)):
                return None
        return self._question()

    def _render(self) -> Any:
        folders = self._folders
        if self._project is None:
            return None
        tables = (file for file in _files(folders.results) if file.stem != "registration")
        films = (file for name in _FILMED for file in _files(folders.report / name))
        return [self._project, _contents(folders.out, [*tables, *films])]

    def _report(self) -> Any:
        if self._plan.experiment.report.sections:  # their functions may read anything, unwatched
            return None
        import matplotlib

        fonts = stamp_of(Path(matplotlib.get_cachedir()))
        written = _contents(self._folders.out, _files(self._folders.report))
        return [self._question(), self._command, fonts, written]

    def _index(self) -> dict[str, str]:
        reports = self._folders.report.parent
        return _contents(reports, [*reports.glob("*/summary.json"), *_files(reports / "README.md")])


def _files(path: Path) -> list[Path]:
    return list(files_under(path))


def _contents(root: Path, files: Iterable[Path]) -> dict[str, str]:
    return {file.relative_to(root).as_posix(): file_digest(file) for file in files}


@cache  # as this process imported it
def _harness() -> str:
    return stamp_of(PACKAGE)


def _libraries() -> list[str]:
    """The name of each such folder holds a version."""
    return sorted({info.name for entry in sys.path for info in Path(entry).glob("*.dist-info")})


def _files_beside_code(plan: Plan) -> list[Any] | None:
    """Sizes and times. The project's code may draw with any file, which C opens unseen."""
    arms = plan.every_arm()
    sources = {s.path for arm in arms for s in (*arm.sources.values(), *arm.test_sources.values())}
    homes = {path.parent for path in sources if not path.is_relative_to(PACKAGE)}
    if homes:
        homes = {Path.cwd(), *(home for home in homes if not home.is_relative_to(Path.cwd()))}
    files = list(islice((file for home in sorted(homes) for file in _walk(home)), MAX_FILES))
    return files if len(files) < MAX_FILES else None


def _walk(home: Path) -> Iterator[tuple[str, int, int]]:
    def own(names: list[str]) -> list[str]:
        return sorted(name for name in names if not is_output(name) and name not in CLUTTER)

    for folder, below, names in os.walk(home, followlinks=True):
        below[:] = [] if "pyvenv.cfg" in names else own(below)
        for file in (Path(folder, name) for name in own(names)):
            with suppress(OSError):  # a broken link
                yield str(file), file.stat().st_size, file.stat().st_mtime_ns
