from pathlib import Path

import pytest

from rlrepro.errors import InputError
from rlrepro.experiments.arms import resolve_tasks
from rlrepro.experiments.reading import read_experiment
from rlrepro.experiments.secrets import masked, secrets_in
from rlrepro.store.differences import changes

MARK = "Zq7marked0made0up0value0Zq7"
FILE = Path("e.yaml")
PLAIN = "base: {env: {id: CartPole-v1}, steps: 9}\narms: {a: {}}\n"
COMMAND = "base.agent={algorithm: command, "


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FILE.write_text(PLAIN)


def refusal(*overrides):
    with pytest.raises(InputError) as caught:
        resolve_tasks(read_experiment(FILE, overrides), FILE)
    assert MARK not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    "override",
    [
        f"{COMMAND}command: [x], variables: {{LAB_TOKEN: {MARK}}}}}",
        f"{COMMAND}command: [x], variables: {{LAB_KEY: {MARK}}}}}",
        f"{COMMAND}command: [x], variables: {{HUB: hf_{MARK}}}}}",
        f"{COMMAND}command: [x, --api-key, {MARK}]}}",
        f"{COMMAND}command: [x, --token={MARK}]}}",
        f"base.env.kwargs.apiKey={MARK}",
        "base.env.kwargs.password=hunter2",
        f"base.env.kwargs.db=postgres://me:{MARK}@db.invalid/x",
        f"base.env.kwargs.feed=https://feed.invalid/?access_token={MARK}",
        f"+base.env.kwargs.headers=['Authorization: Bearer {MARK}']",
        f"notes=Log in with ghp_{MARK}",
        f"cluster=tls://me:{MARK}@scheduler.invalid:8786",
    ],
)
def test_a_literal_token_is_refused_with_the_fix_and_never_repeated(override):
    assert "`secrets: [" in refusal(override)


def test_a_literal_webhook_is_refused_wherever_it_is_written():
    address, fix = f"https://hooks.invalid/{MARK}", "`webhook: MY_HOOK`"
    assert fix in refusal(f"tracking.webhook={address}")
    FILE.write_text(f"{PLAIN}tracking: {{webhook: '{address}'}}")
    assert fix in refusal()
    FILE.write_text(f"{PLAIN}tracking: {{webhook: LAB_HOOK}}")  # dvc.lock copies the hidden one too
    Path("params.yaml").write_text(f"defaults: {{tracking: {{webhook: '{address}'}}}}")
    assert refusal().startswith("params.yaml: defaults.tracking.webhook: ")


def test_a_token_in_a_preset_is_refused():
    Path("presets/env").mkdir(parents=True)
    Path("presets/env/feed.yaml").write_text(f"kwargs: {{token: {MARK}}}")
    assert "feed.yaml" in refusal("base.use.env=feed")


@pytest.mark.parametrize("entry", [f"LAB={MARK}", "${LAB}", f"{{LAB: {MARK}}}"])
def test_secrets_takes_only_names(entry):
    assert "only the name" in refusal(f"secrets={entry}")


def test_a_declared_value_is_refused_and_masked_whatever_it_looks_like(monkeypatch):
    monkeypatch.setenv("PLAIN_WORDS", "open sesame")
    assert "secrets: [" in refusal("secrets=PLAIN_WORDS", "base.env.kwargs.greeting=open sesame")
    assert masked("it said open sesame.") == "it said <secret>."


@pytest.mark.parametrize(
    "kwargs",
    [
        "{pad_token: <pad>, eos_token: endoftext, max_tokens: 12345678, secret: 42}",
        "{obs_key: observation_image, SORT_KEY: reward_v2, secret_word: strawberry1}",
        "{credentials: keys/lab1.json, token: '{seed}', password: null}",
        "{url: 'https://host.invalid:8080/a@b', revision: 51dd4e4a51dd4e4a51dd4e4a51dd4e4a}",
        "{task: task-with-a-very-long-name-number-12, repo: 'ssh://git@host.invalid/a'}",
    ],
)
def test_ordinary_settings_are_not_taken_for_secrets(kwargs):
    assert read_experiment(FILE, [f"base.env.kwargs={kwargs}"]).base["env"]["kwargs"]


def test_code_holds_a_secret_only_in_quotes():
    assert not list(secrets_in('token = vocabulary_of_gpt2\nsecret = os.environ["A"]', True))
    assert list(secrets_in(f'os.environ["LAB_TOKEN"] = "{MARK}"', True))


def test_a_difference_from_a_stored_run_does_not_show_its_token():
    then = {"variables": {"LAB_TOKEN": MARK}}
    assert list(changes(then, {"variables": {}})) == [
        "variables.LAB_TOKEN was <secret>, and is absent"
    ]
