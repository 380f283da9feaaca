"""What an edit to the source outdates, and what `nox -s certify` makes of it."""

import json
import shutil
import sys
from importlib import import_module

import pytest

from rlrepro.cli.plan import write_plan
from rlrepro.experiments.reading import read_experiment
from rlrepro.planning.planner import plan_of
from rlrepro.store import certificate
from toy_runs import ROOT


def golden(weights="w", scores="s", **versions):
    behaviour = {"loop": 1, "scoring": 1} | versions
    return {"weights": weights, "logs": "l", "scores": scores, "behaviour": behaviour}


RECORDED = {"ppo": golden(fused=1), "random": golden()}


@pytest.fixture
def tools(monkeypatch):
    monkeypatch.setattr(sys, "path", [str(ROOT / "tools"), *sys.path])
    return import_module


@pytest.fixture
def certify(tmp_path, monkeypatch, tools):
    """Judges digests that the test gives, in place of those of a minute's training."""
    tool, record = tools("certify"), tmp_path / "core.json"
    record.write_text(json.dumps({"goldens": RECORDED}))

    def replay(now):
        monkeypatch.setattr(tool, "run_goldens", lambda *_: now)
        tool.replay({record.with_suffix(".yaml"): list(now)}, write=True)
        return json.loads(record.read_text())["goldens"]

    return replay


@pytest.mark.parametrize(
    ("now", "said"),
    [
        ({"ppo": golden("x", fused=1)}, "(?s)core/ppo: its weights changed.*behaviour of 'fused'"),
        ({"ppo": golden("x", fused=1), "random": golden("x")}, "raise LOOP"),
        ({"random": golden(scores="x")}, "(?s)core/random: its scores changed.*raise SCORING"),
        ({"ppo": golden("x", fused=1, scoring=2)}, "its weights changed"),
    ],
)
def test_changed_bits_name_the_golden_and_the_version_to_raise(certify, now, said):
    with pytest.raises(SystemExit, match=said):
        certify(RECORDED | now)


def test_only_a_new_golden_or_a_raised_version_is_recorded(certify):
    now = RECORDED | {"ppo": golden("x", fused=2), "new": golden("y")}
    assert certify(now) == now


def test_a_changed_video_names_its_own_version(certify):
    certify({"all": {"filming": "a", "behaviour": {"filming": 1}}})
    with pytest.raises(SystemExit, match="raise FILMING"):
        certify({"all": {"filming": "b", "behaviour": {"filming": 1}}})


def test_no_golden_may_be_dropped(tools, tmp_path, monkeypatch):
    monkeypatch.setattr(tools("certify"), "GOLDEN", tmp_path)
    (tmp_path / "core.json").write_text(json.dumps({"goldens": RECORDED}))
    (tmp_path / "core.yaml").write_text("arms: {ppo: {}}")
    with pytest.raises(SystemExit, match="has lost the goldens random"):
        tools("certify").golden_files()


def test_an_edit_replays_the_goldens_that_it_bears_on(tools):
    tool = tools("certify")

    def replayed(*edited):
        files = tool.golden_files()
        return {f"{file.stem}/{name}" for file in files for name in tool.to_replay(file, edited)}

    assert replayed() == set()
    assert replayed("results/videos.py") == {"filming/all"}
    assert {name.split("/")[0] for name in replayed("analysis/typical.py")} == {"stopping"}
    every, fused = replayed("training/loop.py"), replayed("training/engines/fused/ppo.py")
    assert every == replayed("results/scoring.py")
    assert {"core/fused", "simulators/lander", "tables/all"} <= fused
    assert {"core/ppo", "core/random", "filming/all"} <= every - fused


def test_nothing_but_its_own_arms_imports_the_fused_engine(tools):
    graph, fused = tools("pipelines").imports(), "rlrepro.training.engines.fused"
    importers = graph.find_downstream_modules(fused, as_package=True)
    assert {module for module in importers if not module.startswith("rlrepro.studies")} == set()


# They word messages, draw, keep books or start workers, or all that they do shows in the plan.
UNCOVERED = """
    cli/filling cli/train experiments/arms experiments/composition experiments/documents
    experiments/interpolation experiments/reading
    formatting migrations/ outputs planning/matching planning/planner reports/charts/
    reports/formats reports/regenerating store/certificate store/defaults store/differences
    store/keys store/output_runs store/provenance tracking/ workers/checks workers/devices
    workers/gpus workers/lineage workers/pool
    planning/checks planning/traits reports/search store/requests training/behaviour
"""


@pytest.mark.parametrize("job", certificate.JOBS)
def test_the_certificate_covers_what_a_job_imports(tools, job):
    graph, covered = tools("pipelines").imports(), certificate.source_digests()
    own = (f"rlrepro/{name[:-3]}" for name in covered if job in certificate.jobs_of_file(name))
    modules = [name.removesuffix("/__init__").replace("/", ".") for name in own]
    imported = set().union(
        *map(graph.find_modules_directly_imported_by, graph.modules & {*modules})
    )
    files = {"/".join(module.split(".")[1:]) + ".py" for module in imported}
    files = {name for name in files if (certificate.PACKAGE / name).is_file()}
    assert files
    assert {
        f for f in files - covered.keys() if not f.startswith(tuple(UNCOVERED.split()))
    } == set()


def test_every_part_that_the_certificate_names_exists():
    parts = " ".join([*certificate._JOBS.values(), certificate._NOT_TRAINING]).split()
    paths = (certificate.PACKAGE / part for part in parts)
    assert [p for p in paths if not (p.is_dir() or p.with_suffix(".py").is_file())] == []


EXPERIMENT = """
hypotheses: [{treatment: a, control: b}]
seeds: {at_most: 20}
base: {env: {id: CartPole-v1}, agent: {algorithm: random}, steps: 10}
arms: {a: {}, b: {env: {max_episode_steps: 5}}}
search: {space: {steps: {low: 1, high: 9}}}
"""


@pytest.fixture(scope="module")
def certified(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certified")
    source = certificate.snapshot()
    for name in (*source["files"], "experiments/messages.py", "planning/engines.py"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(certificate.PACKAGE / name, folder / name)
    (folder / "certificate.json").write_text(json.dumps(source))
    return folder


@pytest.mark.parametrize(
    ("name", "added", "outdated"),
    [
        ("training/loop.py", "# A comment.\n'A docstring.'\n", ""),
        ("experiments/messages.py", "X = 1", ""),
        ("planning/engines.py", "X = 1", ""),
        ("training/loop.py", "X = 1", "train"),
        ("results/videos.py", "X = 1", "render"),
        ("planning/search.py", "X = 1", "search"),
        # With sequential seeds, the scores and the rule decide which runs there are.
        ("results/scoring.py", "X = 1", "test train"),
        ("analysis/typical.py", "X = 1", "test train"),
    ],
)
def test_an_edit_outdates_its_own_plans_until_it_is_certified(
    certified, tmp_path, monkeypatch, name, added, outdated
):
    package, file = shutil.copytree(certified, tmp_path / "package"), tmp_path / "e.yaml"
    file.write_text(EXPERIMENT)
    monkeypatch.setattr(certificate, "PACKAGE", package)
    monkeypatch.setattr(certificate, "CERTIFICATE", package / "certificate.json")
    uncached = certificate.uncertified_digest.__wrapped__
    monkeypatch.setattr(certificate, "uncertified_digest", uncached)
    plan = plan_of(read_experiment(file, ()), file, ())

    def planned():
        write_plan(plan, tmp_path)
        return {(p.stem, p.read_text()) for p in (tmp_path / "plans" / "e").glob("*.json")}

    before = planned()
    with (package / name).open("a") as source:
        source.write(added)
    assert sorted(stem for stem, _ in planned() - before) == outdated.split()
    assert certificate.uncertified_files() == [name] * bool(outdated)
    certificate.certify(certificate.snapshot())
    assert planned() == before
