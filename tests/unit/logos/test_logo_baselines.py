"""The fitted baselines on tables whose best answer is known, and the choice of artwork."""

import hashlib
import json
import shutil
import tarfile

import numpy as np
import pytest
import simple_icons_pack

from rlrepro import InputError
from rlrepro.studies.logos.v1 import artwork, wordmarks
from rlrepro.studies.logos.v1.baselines import Rule
from rlrepro.studies.logos.v1.fit import best_presets, best_rule
from rlrepro.studies.logos.v1.images import draw


def test_the_rule_finds_the_feature_that_decides():
    features = np.column_stack([np.arange(20) % 2, np.arange(20)]).astype(float)
    worth = np.column_stack([np.arange(20) < 8, np.arange(20) >= 8]).astype(float)
    assert best_rule(worth, features, depth=2) == (20, (1, 7, 0, 1))


def test_presets_are_the_best_set_under_the_choice_that_the_input_makes():
    worth = np.array([[0.6, 1, 0], [0.6, 0, 1]])
    assert best_presets(worth, worth, 1) == (0,)
    assert best_presets(worth, worth, 2) == (1, 2)
    misleading = np.array([[1, 2, 3], [1, 0, 0]])
    assert best_presets(worth, misleading, 2) == (0, 1)


def test_baselines_that_were_fitted_on_other_settings_are_refused(tmp_path):
    (tmp_path / "old.json").write_text('{"format": 2, "rule": {"upscale": 4}}')
    with pytest.raises(InputError, match="`fit` again"):
        Rule(str(tmp_path / "old.json"))


@pytest.fixture(scope="module")
def specimens():
    counts = {kind: {"train": 1, "validation": 1, "test": 1} for kind in artwork.STAGES}
    del counts["wordmark"]  # which are downloaded
    return artwork.packaged(counts)


def test_every_kind_is_drawn_for_every_split(specimens):
    assert len({(each.kind, each.split) for each in specimens}) == len(specimens) == 18
    for each in specimens:
        assert 80 < max(each.image.shape) <= 512
        height, width, _ = each.image.shape
        assert draw(each.source, 4 * width, 4 * height).shape == (4 * height, 4 * width, 3)
        damage = np.abs(draw(each.source, width, height).astype(int) - each.image).mean()
        assert 0 < damage < 12 if each.kind == "jpeg" else damage == 0


def test_icons_with_a_licence_of_their_own_are_left_out():
    assert all(simple_icons_pack.get_icon(icon.name).license is None for icon in artwork._icons())


def test_products_of_one_brand_share_a_split():
    google = [icon for icon in artwork._icons() if icon.name.startswith("google")]
    assert len(google) > 10
    assert len({artwork.split_of(icon.brand) for icon in google}) == 1


@pytest.mark.slow
def test_asking_for_more_logos_than_there_are_is_refused():
    with pytest.raises(InputError, match=r"counts\.text\.validation: there are only"):
        artwork.packaged({"text": {"validation": 10_000}})


TWO_COLOURS = '<path fill="#c00" d="M0 0h99v50H0z"/><path fill="#00c" d="M150 0h106v50H150z"/>'


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A collection in a local archive, which npm is asked for in place of the published one."""
    logos = {
        "wide": {"body": TWO_COLOURS, "height": 50},
        "square": {"body": TWO_COLOURS},
        "plain": {"body": TWO_COLOURS.replace("#00c", "#c00"), "height": 50},
        "masked": {"body": TWO_COLOURS + "<mask/>", "height": 50},
        "withdrawn": {"body": TWO_COLOURS, "height": 50, "hidden": True},
    }
    (folder := tmp_path / "package").mkdir()
    (folder / "icons.json").write_text(json.dumps({"width": 256, "height": 256, "icons": logos}))
    (folder / "package.json").write_text('{"name": "marks", "version": "1.0.0"}')
    with tarfile.open(archive := tmp_path / "marks.tgz", "w:gz") as files:
        files.add(folder, "package")
    monkeypatch.setattr(wordmarks, "PACKAGE", str(archive))
    monkeypatch.setenv("RLREPRO_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("npm_config_cache", str(tmp_path / "cache"))
    monkeypatch.setenv("npm_config_offline", "true")
    return archive


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_only_the_pinned_wordmarks_are_taken_and_only_once(package, monkeypatch):
    with pytest.raises(InputError, match="not the pinned file"):
        wordmarks.collection()
    monkeypatch.setattr(wordmarks, "SHA256", hashlib.sha256(package.read_bytes()).hexdigest())
    assert "wide" in wordmarks.collection()
    package.unlink()
    (logo,) = artwork.packaged({"wordmark": {artwork.split_of("wid"): 1}})
    assert (logo.name, logo.image.shape[1]) == ("wordmark-wide", 512)
    assert [each.name for each in artwork._wordmarks()] == ["wordmark-wide"]


def test_without_npm_the_message_says_how_to_go_on(package, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match=r"install Node\.js, or take `wordmark` out"):
        wordmarks.collection()
