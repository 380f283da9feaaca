"""`prepare` replaces the pictures that it wrote, and must delete none of the user's."""

from pathlib import Path

import pytest

from logo_samples import sample
from rlrepro.errors import InputError
from rlrepro.studies.logos.v1 import __main__ as commands
from rlrepro.studies.logos.v1 import prepare


@pytest.fixture
def started(tmp_path, monkeypatch):
    """The stage's calls, in place of its work."""
    calls = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(prepare, "prepare", lambda *arguments: calls.append(arguments))
    return calls


def prepare_with(picture, images):
    Path(picture).parent.mkdir(parents=True)
    sample().save(picture)
    Path("params.yaml").write_text(f"logos: {{own: true, images: {images}}}")
    commands.prepare(Path("params.yaml"))


@pytest.mark.parametrize(
    ("picture", "images", "fault"),
    [
        ("data/logos/images/1.png", "data/logos/images", "logos.images"),
        ("data/logos/acme.png", "data/logos", "logos.images"),
        ("data/acme.png", "data", "logos.images"),  # which would take in the stage's own pictures
        ("data/logos/images/acme.png", "mine", "acme.png"),
        ("results/logos/examples/acme.png", "mine", "acme.png"),
    ],
)
def test_a_users_images_among_the_stages_are_refused(started, picture, images, fault):
    with pytest.raises(InputError, match=fault):
        prepare_with(picture, images)
    assert not started


def test_the_stages_own_pictures_are_replaced(started):
    prepare_with("data/logos/images/0.png", "data/mine")
    assert started
