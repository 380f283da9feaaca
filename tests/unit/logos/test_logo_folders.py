"""`prepare` replaces the pictures that it wrote, and must delete none of the user's."""

from pathlib import Path

import pytest

from logo_samples import sample
from rlrepro.errors import InputError
from rlrepro.studies.logos.v1.prepare import prepare


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def prepare_with(picture, images):
    Path(picture).parent.mkdir(parents=True)
    sample().save(picture)
    Path("params.yaml").write_text(f"logos: {{own: true, images: {images}}}")
    prepare(Path("params.yaml"))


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
def test_a_users_images_among_the_stages_are_refused(picture, images, fault):
    with pytest.raises(InputError, match=fault):
        prepare_with(picture, images)
    assert Path(picture).is_file()


def test_the_stages_own_pictures_are_no_obstacle():
    with pytest.raises(InputError, match="data/mine"):  # the next check, since it does not exist
        prepare_with("data/logos/images/0.png", "data/mine")
