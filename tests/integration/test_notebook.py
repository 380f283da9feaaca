"""From a mapping to tables and figures, in a notebook and outside one."""

import json
from pathlib import Path

import matplotlib
import nbformat
import numpy as np
import pytest
from cycler import cycler
from nbclient import NotebookClient

import rlrepro
from rlrepro.experiments.mappings import write_experiment
from rlrepro.experiments.reading import read_experiment
from shared_project import experiment, shared_project
from toy_runs import ALGORITHMS, ROOT, SEARCH_PATH

RANDOM = {"agent": {"algorithm": "random"}}


@pytest.fixture(scope="module")
def executed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    notebook = nbformat.read(ROOT / "notebooks/question.ipynb", as_version=4)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", SEARCH_PATH)
        NotebookClient(notebook, startup_timeout=300).execute(cwd=folder)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    return folder, [output.get("data", {}) for output in outputs]


@pytest.fixture(scope="module")
def results(executed):
    return rlrepro.load_results(executed[0] / "results/discounts")


def test_the_notebook_shows_progress_the_verdict_and_its_own_figure(executed):
    folder, shown = executed
    progress, verdict, *_ = (data["text/html"] for data in shown if "text/html" in data)
    assert progress.startswith('<progress value="1.0">')
    assert "Supported" in verdict and "data:image/png" in verdict
    assert "image/png" in shown[-1] and (folder / "discounts.pdf").is_file()


def test_a_tidy_table_has_the_settings_that_differ(results):
    table = results.tidy()
    assert list(table) == ["arm", "seed", "agent.gamma", *list(results.scores)[2:]]
    rising, short = table["agent.gamma"].unique()
    assert (json.loads(rising)["points"], short) == ([[0, 0.9], [0.5, 0.99]], 0.3)


def test_curves_share_their_steps_and_end_at_the_last_logged_value(results):
    wide = results.curves().pivot(index="step", columns=["arm", "seed"], values="return")
    assert wide.shape == (100, 10) and not wide[:-1].isna().any(axis=None)
    last = results.training.groupby(["arm", "seed"], sort=False)["return"].last()
    assert wide.ffill().iloc[-1].tolist() == last.tolist()


def test_figures_are_the_reports_in_the_users_style_and_names(executed, results):
    with matplotlib.rc_context({"axes.prop_cycle": cycler(color="rg"), "axes.labelsize": 17}):
        drawn = rlrepro.figures(results, {"rising": "From $0.9 up"})
    assert drawn.keys() == {file.stem for file in executed[0].glob("reports/*/figures/*.png")}
    [legend] = drawn["learning-curves"].legends
    assert [text.get_text() for text in legend.texts] == ["From $0.9 up", "short"]
    assert [line.get_color() for line in legend.legend_handles] == ["r", "g"]
    label = drawn["verdicts"].axes[0].xaxis.label
    assert label.get_size() == 17 and "From $0.9 up" in label.get_text()


def test_the_figures_of_a_committed_suite_take_new_names_too():
    suite = rlrepro.load_results(ROOT / "results/recipes-long")
    [legend] = rlrepro.figures(suite, {suite.arms[0]: "Ours"})["learning-curves"].legends
    assert legend.texts[0].get_text() == "Ours"
    assert list(suite.tidy())[:3] == list(suite.curves())[:3] == ["arm", "task", "seed"]


def test_a_mapping_becomes_a_file_that_says_the_same_and_replaces_no_edit(tmp_path):
    env = {"id": "a", "kwargs": {"word": "no", "code": "010", "size": np.int64(3), "tiny": 1e-7}}
    mapping = {"name": "m", "seeds": range(3, 6), "base": {"env": env}, "arms": {"off": {}}}
    for _ in range(2):
        file = write_experiment(mapping, (), tmp_path)
    read = read_experiment(file)
    assert (read.seeds, read.base, list(read.arms)) == ((3, 4, 5), {"env": env}, ["off"])
    file.write_text(f"{file.read_text()}notes: mine\n")
    with pytest.raises(rlrepro.InputError, match="is your own file"):
        write_experiment(mapping, (), tmp_path)


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({"name": None}, "needs a name"),
        ({"name": "../m"}, "not safe"),
        ({"base": {"agent": {"gamma": lambda progress: 1}}}, "m.base.agent.gamma: a file cannot"),
        ({"sedes": 3}, "did you mean 'seeds'"),
    ],
)
def test_a_bad_mapping_is_refused_before_anything_is_written(tmp_path, keys, told):
    with pytest.raises(rlrepro.InputError, match=told):
        rlrepro.run({"name": "m", "arms": {"a": {}}} | keys, out=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_declared_difference_gets_no_caution_and_a_far_run_is_not_named(tmp_path, caplog):
    arms = {"still": RANDOM, "drifting": RANDOM | {"env": {"kwargs": {"drift": 0.1}}}}
    with shared_project(tmp_path):
        made = experiment("ablation", arms, out=Path())
        for key, cautioned in (("env.kwargs.dri", True), ("env.kwargs.drift", False)):
            caplog.clear()
            made.run("plan", "train", "evaluate", "report", overrides=[f"varies={key}"])
            assert ("different environments" in caplog.text) == cautioned
        for env, is_near in (({"kwargs": {"drift": 0.2}}, True), ({"id": "CartPole-v1"}, False)):
            caplog.clear()
            experiment("next", {"a": RANDOM | {"env": env}}, out=Path()).run("train")
            assert ("nearest stored run" in caplog.text) == is_near
        caplog.clear()
        arms = {name: ALGORITHMS[name] for name in ("fused", "fused-a2c")}
        experiment("hint", arms, base={"env": {"id": "CartPole-v1"}}).run("plan")
        assert caplog.text.count("has a compiled simulator") == 1
