"""Every dvc.yaml against its generator, and what its stages watch."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

from rlrepro.cli.init import TEMPLATES
from rlrepro.experiments import pipelines
from rlrepro.experiments.documents import read_mapping
from rlrepro.store.certificate import source_digests
from toy_runs import ROOT

GENERATOR = runpy.run_path(str(ROOT / "tools" / "pipelines.py"))
COVERED = (*source_digests(), "store/certificate.json")
every_pipeline = pytest.mark.parametrize("target", GENERATOR["targets"](ROOT), ids=Path.as_posix)


def stages(target):
    listed = read_mapping(ROOT / target)["stages"]
    return {name: stage.get("do", stage) for name, stage in listed.items()}


@every_pipeline
def test_a_pipeline_is_what_the_generator_writes(target):
    written = (ROOT / target).read_text(encoding="utf-8")
    assert GENERATOR["pipeline"](target) == written, "run `nox -s generate`"


def test_no_pipeline_is_left_out_of_the_generator():
    ours = {file.relative_to(ROOT) for file in ROOT.glob("experiments/*/dvc.yaml")}
    assert len(ours) >= 7
    assert ours <= set(GENERATOR["targets"](ROOT))


@every_pipeline
def test_only_plans_and_reports_watch_the_harness_and_all_watched_code_exists(target):
    pipeline = stages(target)
    assert pipeline["train"]["deps"] == ["plans/${item}/train.json"]
    for name in pipeline.keys() - {"plan", "search-plan", "report"}:
        assert not list(
            filter(re.compile("src/(?!rlrepro/studies/)").match, pipeline[name]["deps"])
        )
    code = {dep for stage in pipeline.values() for dep in stage["deps"] if dep.startswith("src/")}
    assert {dep for dep in code if not (ROOT / dep).exists()} == set()


@pytest.mark.parametrize("target", GENERATOR["targets"](ROOT)[:-1], ids=Path.as_posix)
def test_a_pipeline_plans_again_after_any_edit_to_the_code_that_a_key_covers(target):
    watched = set(map(Path, stages(target)["plan"]["deps"]))
    covered = [Path("src/rlrepro", name) for name in COVERED]
    assert [file for file in covered if watched.isdisjoint((file, *file.parents))] == []


@pytest.mark.parametrize(
    ("file", "watched"),
    [
        ("experiments/metrics.py", True),
        ("formatting.py", True),
        ("results/loading.py", True),
        ("reports/templates/page.css", True),
        ("training/engines/fused/ppo.py", False),
        ("store/certificate.json", False),
    ],
)
def test_a_report_watches_what_can_change_it(file, watched):
    path, deps = Path("src/rlrepro", file), set(map(Path, stages("dvc.yaml")["report"]["deps"]))
    assert (ROOT / path).is_file()
    assert (not deps.isdisjoint((path, *path.parents))) is watched


@pytest.mark.parametrize("target", GENERATOR["targets"](ROOT)[1:-1], ids=Path.as_posix)
def test_a_study_keeps_the_root_stages_dependencies_and_outputs(target):
    root, own = stages("dvc.yaml"), stages(target)
    for name in root.keys() & own.keys():
        code = {dep for dep in root[name]["deps"] if dep.startswith("src/")}
        assert code <= set(own[name]["deps"]), name
        for key in ("outs", "metrics", "plots"):
            theirs, ours = (str(of[name].get(key)).replace(".bz2", "") for of in (own, root))
            assert theirs == ours, name


@every_pipeline
def test_dvc_deletes_nothing_that_a_user_may_have_put_files_into(target):
    for stage in stages(target).values():
        for output in (*stage["outs"], *stage.get("metrics", ()), *stage.get("plots", ())):
            [(path, options)] = output.items() if isinstance(output, dict) else [(output, {})]
            assert options.get("persist") or path.startswith(("plans/", "data/")), path


@every_pipeline
def test_every_pipeline_plans_each_time(target):
    assert stages(target)["plan"]["always_changed"] is True


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("experiments").mkdir()
    shutil.copy(TEMPLATES / "params.yaml.in", "params.yaml")
    shutil.copy(pipelines.EXAMPLE, "experiments")
    return Path()


def test_a_hidden_file_is_not_an_experiment(project):
    for name in ("._mine.yaml", "mine.yaml"):
        Path("experiments", name).touch()
    assert [file.name for file in pipelines.unlisted(project)] == ["mine.yaml"]


def test_a_first_experiment_takes_the_place_of_the_untried_example_which_can_return(project):
    pipelines.enlist(project, "mine")
    assert (pipelines.listed(project), pipelines.unlisted(project)) == (["mine"], [])
    pipelines.enlist(project, "speedometer")
    assert pipelines.listed(project, "outside") == []
    assert "  - mine\n  - speedometer\n\n# Files in" in Path("params.yaml").read_text()


@pytest.mark.parametrize(
    ("file", "text"),
    [("dvc.lock", "stages:\n  plan@speedometer:\n"), ("experiments/speedometer.yaml", "seeds: 9")],
)
def test_an_example_that_was_run_or_edited_stays(project, file, text):
    Path(file).write_text(text)
    pipelines.enlist(project, "mine")
    assert pipelines.listed(project) == ["speedometer", "mine"]
