"""A marked secret in every place that a project can hold one, and a search of all that leaves."""

import io
import json
import re
import shutil
import zipfile
import zlib
from types import SimpleNamespace

import pytest

from dvc_project import FILE, new_project
from tracker_servers import Hook, WandbServer, serving

pytestmark = pytest.mark.long
MARK = "Zq7planted"
TRAINER = """\
import os, sys
from pathlib import Path

seed, folder = int(sys.argv[1]), Path(sys.argv[2])
print("logging in with", os.environ.get("LAB_LOGIN"))
os.environ.get("UNRELATED")
if Path("break").exists():
    sys.exit(Path("notes.txt").read_text() + os.environ["LAB_LOGIN"])
level = float(Path("data/level.txt").read_text()) + float(Path("tables/bonus.txt").read_text())
rows = "".join(f"{level + seed + n},10,{n}\\n" for n in range(1, 5))
(folder / "monitor.csv").write_text('#{"t_start": 0}\\nr,l,t\\n' + rows)
"""
EXPERIMENT = f"""\
# It used to be https://hooks.invalid/{MARK}-comment
hypotheses: {{treatment: own, control: chance}}
seeds: 2
secrets: [LAB_LOGIN]
inputs: [data]
tracking: {{webhook: LAB_HOOK, project: hushproject, entity: hushteam}}
base: {{use: {{evaluation: short}}, env: {{id: CartPole-v1}}, steps: 40}}
arms:
  own: {{agent: {{algorithm: command, command: [python, trainer.py, "{{seed}}", "{{folder}}"]}}}}
  chance: {{agent: {{algorithm: random}}}}
"""
FILES = {
    FILE: EXPERIMENT,
    "trainer.py": TRAINER,
    "data/level.txt": "3",
    "data/.env": f"A={MARK}-dotenv",
    "data/login.txt": f"{MARK}-ignored",
    "tables/bonus.txt": "1",
    "presets/evaluation/short.yaml": "episodes: 1",
    "presets/evaluation/unused.yaml": f"env: {{kwargs: {{a: {MARK}-preset}}}}",
    "config-defaults.yaml": f"a: {{value: {MARK}-wandb-defaults}}",
    "sweep.yaml": f"b: {{value: {MARK}-sweep}}",
    "uv.lock": f"# https://me:{MARK}-lock@index.invalid",
    "environment.yml": f"channels: [https://conda.invalid/t/{MARK}-conda/lab]",
    "notes.txt": "",
}
APPENDED = {
    ".gitignore": ".env\nlogin.txt\n/tables/",
    "params.yaml": f"mine: {MARK}-params  # {MARK}",
    "requirements.txt": f"--extra-index-url https://me:{MARK}-index@index.invalid\n"
    f"lab @ git+https://me:{MARK}-url@host.invalid/lab\nnumpy>=2  # {MARK}",
}


def unpacked(content):
    """The bytes, and all that is compressed in them as a zip file or as a PDF's streams."""
    yield content
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                yield from unpacked(archive.read(name))
    if content.startswith(b"%PDF"):
        for stream in re.findall(rb"(?s)(?<!end)stream\r?\n(x.*?)endstream", content):
            text = zlib.decompressobj().decompress(stream)
            yield re.sub(rb"\)[-\d. ]*\(|\0", b"", text)  # kerning cuts words apart
            yield from spelt_out(text, content)


def spelt_out(stream, pdf):
    """The report's PDF numbers its glyphs, and each font has a table of their letters."""
    strings = b"".join(re.findall(rb"(?s)\(((?:\\.|[^\\)])*)\) ?Tj", stream))
    codes = re.sub(rb"(?s)\\(.)", lambda m: b"\r" if m[1] == b"r" else m[1], strings)
    for table in re.findall(rb"(?s)begincmap.*?endcmap", pdf):
        letters = {int(a, 16): int(b, 16) for a, b in re.findall(rb"<(\w{4})> <(\w{4})>", table)}
        yield codes.decode("utf-16-be", "ignore").translate(letters).encode(errors="ignore")


def leaks(content, mark=MARK):
    return {m for part in unpacked(content) for m in re.findall(mark.encode() + rb"[\w-]*", part)}


class Recording(WandbServer):
    bodies = b""

    def answer(self, path, body):
        self.bodies += body
        return super().answer(path, body)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    top = tmp_path_factory.mktemp("leaks")
    shell = new_project(top)
    root = shell.folder
    for name, text in (FILES | APPENDED).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        with (root / name).open("a" if name in APPENDED else "w") as file:
            file.write(f"{text}\n")
    shell("git", "remote", "add", "origin", f"https://me:{MARK}-remote@host.invalid/lab/walks")
    shell.commit()
    (root / "notes.txt").write_text(f"{MARK}-uncommitted")
    (root / f"{MARK}-untracked").touch()
    with serving(Hook()) as hook, serving(Recording()) as wandb:
        shell = shell.exporting(
            LAB_LOGIN=f"{MARK}-declared",
            LAB_HOOK=f"{hook.address}/{MARK}-hook",
            UNRELATED=f"{MARK}-variable",
            WANDB_HOST=f"{MARK}-host",
            WANDB_DOCKER=f"{MARK}-image",
            WANDB_GIT_REMOTE_URL=f"https://host.invalid/{MARK}-wandb-remote",
            **{"WANDB_SWEEP_ID": "sweep1", "WANDB_RUN_ID": "trial1"},  # as under `wandb agent`
            WANDB_SWEEP_PARAM_PATH="sweep.yaml",
            **wandb.environment(),
        )

        def command(*arguments, status=0):
            return shell("python", "-m", "rlrepro", *arguments, status=status)

        (root / "break").touch()
        failure = command("train", FILE, "tracking.wandb=online", "--workers=1", status=1)
        (root / "break").unlink()
        said = shell("dvc", "repro")
        said += command("publish", FILE, "tracking.wandb=online")
    said += command("export", FILE, "--to", top / "signed.zip")
    said += command("export", FILE, "--to", top / "blind.zip", "--anonymous", "--include=tables")
    return SimpleNamespace(**locals())


def test_the_search_sees_into_zip_files_and_pdfs(planted):
    assert leaks((planted.top / "signed.zip").read_bytes(), "monitor")
    figures = (planted.root / "reports/speedometer/pdf").glob("*.pdf")
    assert any(leaks(file.read_bytes(), "chance") for file in figures)
    assert leaks((planted.root / "reports/speedometer/pdf/report.pdf").read_bytes(), "chance")


def test_no_file_that_leaves_holds_a_secret(planted):
    places = ["dvc.lock", "dvc.yaml", "plans", "runs", "results", "reports", "receipts"]
    places += [
        ".dvc/cache",
        ".rlrepro/tensorboard",
        ".rlrepro/wandb",
        "../signed.zip",
        "../blind.zip",
    ]
    for place in (planted.root / place for place in places):
        files = [file for file in (place, *place.rglob("*")) if file.is_file()]
        assert files, place
        for file in files:
            assert not leaks(file.name.encode()) | leaks(file.read_bytes()), file


def test_no_server_and_no_message_gets_a_secret(planted):
    assert {"failed", "completed"} <= {body["event"] for body in planted.hook.received}
    assert not leaks(json.dumps(planted.hook.received).encode())
    assert any("failed" in alert["text"] for alert in planted.wandb.alerts)
    assert b"cpu_seconds" in planted.wandb.bodies
    assert not leaks(planted.wandb.bodies)
    assert not leaks(planted.said.encode())
    assert "logging in with <secret>" in planted.failure
    assert f"{MARK}-declared" not in planted.failure


def test_under_a_sweep_each_run_keeps_an_id_of_its_own(planted):
    assert sorted(planted.wandb.ids()) == ["chance/0", "chance/1", "own/0", "own/1", "summary"]
    offline = (planted.root / ".rlrepro/wandb").glob("offline-run-*")
    assert {f.name.rpartition("-")[2] for f in offline} == set(planted.wandb.ids().values())


def test_an_archive_names_what_git_ignores_and_nothing_of_the_trackers(planted):
    with zipfile.ZipFile(planted.top / "signed.zip") as archive:
        names, readme = archive.namelist(), archive.read("README.md").decode()
        assert "numpy>=2\n" in archive.read("requirements.txt").decode()
    assert {"trainer.py", "data/level.txt", "presets/evaluation/short.yaml"} <= set(names)
    for name in ("data/.env", "data/login.txt", "tables/bonus.txt"):
        assert name not in names
        assert name in readme
        assert name in planted.said
    assert "UNRELATED" in readme
    for name in ("signed.zip", "blind.zip"):
        assert not leaks((planted.top / name).read_bytes(), "hush[pt]")


def test_a_reviewer_verifies_without_the_secrets(planted):
    shutil.unpack_archive(planted.top / "blind.zip", folder := planted.top / "review")
    shell = planted.shell.cd(folder).exporting(PYTHONPATH=str(folder / "rlrepro-source"))
    del shell.variables["LAB_LOGIN"], shell.variables["LAB_HOOK"], shell.variables["UNRELATED"]
    assert "Verified: 4 of 4" in shell("python", "-m", "rlrepro", "verify", FILE, "--workers=1")
    shell("python", "-m", "rlrepro", "report", FILE)  # though data/ lacks what was withheld


def test_another_value_of_a_secret_retrains_nothing(planted):
    shell = planted.shell.exporting(LAB_LOGIN="another login", LAB_HOOK="")
    assert "4 runs already stored, 0 to train" in shell("python", "-m", "rlrepro", "train", FILE)


def test_a_secret_in_code_that_must_be_packed_stops_the_export(planted):
    (planted.root / "trainer.py").write_text(f"{TRAINER}# API_KEY = '{MARK}-code'\n")
    said = planted.command("export", FILE, "--to", planted.top / "stopped.zip", status=2)
    (planted.root / "trainer.py").write_text(f"{TRAINER}\n")
    assert "trainer.py:12" in said
    assert MARK not in said
    assert not (planted.top / "stopped.zip").exists()


def test_a_container_can_be_told_the_names(planted):
    names = ["LAB_HOOK", "LAB_LOGIN", "RLREPRO_WEBHOOK", "WANDB_API_KEY"]
    assert planted.command("secrets").split()[:4] == names
