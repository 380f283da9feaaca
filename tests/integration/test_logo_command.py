"""`rlrepro-vectorise` on files as users have them."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageCms

from logo_samples import BLUE, RED, as_jpeg, gradient_disc, pixels, rendered, sample
from rlrepro.studies.logos import cli
from rlrepro.studies.logos.v1.nodes import count_nodes
from toy_runs import ROOT

DISC, BAR, CORNER = (24, 21), (24, 51), (2, 2)  # rows and columns in the sample
CLEAR = (0, 0, 0, 0)


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["rlrepro-vectorise", *arguments])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return call


def shown(svg):
    return np.array(rendered(svg)).astype(int)


def rotated(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    sample().convert("RGB").rotate(90, expand=True).save(path, "jpeg", quality=95, exif=exif)


def profiled(path):
    sample().save(
        path, "png", icc_profile=ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    )


def deep(path):
    Image.fromarray(np.array(sample().convert("L")).astype(np.uint16) * 257).save(path, "png")


COLOUR, GREY = sample().convert("RGB"), sample().convert("L")
FORMS = {
    "rgb.png": (COLOUR.save, COLOUR),
    "palette.png": (COLOUR.quantize(64).save, COLOUR),
    "grey.png": (GREY.save, GREY),
    "grey-alpha.png": (GREY.convert("LA").save, GREY),
    "one-bit.png": (
        GREY.point(lambda v: 255 * (v > 128)).convert("1").save,
        GREY.point(lambda v: 255 * (v > 128)),
    ),
    "16-bit.png": (deep, GREY),
    "cmyk.JPG": (lambda path: COLOUR.convert("CMYK").save(path, quality=95), COLOUR),
    "rotated.jpeg": (rotated, COLOUR),
    "profiled.png": (profiled, COLOUR),
    "really a jpeg é.png": (lambda path: COLOUR.save(path, "jpeg", quality=95), COLOUR),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_image_comes_out_as_it_looks(name, command, tmp_path):
    save, expected = FORMS[name]
    save(tmp_path / name)
    status, out, _ = command(name)
    svg = (tmp_path / name).with_suffix(".svg")
    result = shown(svg.read_text())
    assert status == 0
    assert result.shape == (48, 64, 4)
    for place in (DISC, BAR, CORNER):
        assert result[place] == pytest.approx([*pixels(expected)[place], 255], abs=14)
    assert float(re.search(r"SSIM ([\d.]+)", out)[1]) > 0.85
    assert f"{svg.stat().st_size:,} bytes" in out
    assert f"  {count_nodes(svg.read_text())} nodes" in out
    assert "palette=" in out


@pytest.mark.parametrize(
    "colours", [(RED, BLUE), ((255, 255, 255), (0, 0, 0)), ((254, 0, 0), (0, 255, 0))]
)
@pytest.mark.parametrize("palette", [False, True])
def test_transparency_is_kept_and_so_is_white(colours, palette, command, tmp_path):
    image = sample(background=CLEAR, colours=colours)
    (image.quantize(64) if palette else image).save(tmp_path / "logo.png")
    assert command("logo.png")[0] == 0
    result = shown((tmp_path / "logo.svg").read_text())
    assert result[CORNER][3] == 0
    assert result[DISC] == pytest.approx([*colours[0], 255], abs=8)
    assert result[BAR] == pytest.approx([*colours[1], 255], abs=8)


def test_partial_transparency_is_kept(command, tmp_path):
    sample(background=CLEAR, colours=((*RED, 90), (*BLUE, 40))).save(tmp_path / "glass.png")
    assert "note" not in command("glass.png")[1]
    result = shown((tmp_path / "glass.svg").read_text())
    assert result[DISC] == pytest.approx([*RED, 90], abs=4)
    assert (result[BAR][3], result[CORNER][3]) == (40, 0)


def test_a_large_image_is_traced_smaller_and_keeps_its_size(command, tmp_path):
    sample((301, 203)).save(tmp_path / "big.png")
    assert "measured at 64x43" in command("big.png", "--max-side", "64", "-o", "small.svg")[1]
    result = shown((tmp_path / "small.svg").read_text())
    assert result.shape == (203, 301, 4)
    assert result[..., 3].min() == 255


def test_a_gradient_is_kept_and_the_defaults_loss_of_it_shows(command, tmp_path):
    gradient_disc(256).save(tmp_path / "disc.png")
    out = command("disc.png")[1]
    ours, defaults = map(float, re.findall(r"SSIM ([\d.]+)", out))
    assert defaults < 0.5 < 0.98 < ours
    assert "poor" not in out
    assert "<linearGradient" in (tmp_path / "disc.svg").read_text()


def test_a_jpeg_of_one_colour_becomes_a_few_paths(command, tmp_path):
    as_jpeg(sample((256, 192), colours=(RED, RED)), 40).save(tmp_path / "logo.jpg", quality="keep")
    assert command("logo.jpg")[0] == 0
    assert (tmp_path / "logo.svg").read_text().count("<path") < 10


def test_the_defaults_are_kept_where_they_are_more_like_the_image(command, tmp_path):
    sample((64, 48)).convert("RGB").save(tmp_path / "logo.png")
    coarse = Image.fromarray(np.random.default_rng(0).integers(0, 256, (12, 12, 3), np.uint8))
    coarse.resize((96, 96), Image.Resampling.NEAREST).save(tmp_path / "more than a palette.png")
    assert "palette=clean" in command("logo.png")[1]
    out = command("more than a palette.png")[1]
    ours, defaults = re.findall(r"SSIM ([\d.]+)", out)
    assert ("settings: VTracer's defaults" in out, ours) == (True, defaults)


def test_a_poor_trace_is_called_poor(command, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (48, 48, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "noise.png")
    status, out, _ = command("noise.png")
    assert status == 0
    assert "this trace is poor" in out


def test_a_stored_policy_of_format_1_traces_as_it_did_in_its_release(command, tmp_path):
    stored = ["git", "show", "51dd4e4:src/rlrepro/studies/logos/policy.json"]
    (tmp_path / "old.json").write_bytes(subprocess.check_output(stored, cwd=ROOT))
    sample((128, 96)).save(tmp_path / "flat.png")
    gradient_disc().save(tmp_path / "disc.png")
    assert command("flat.png", "--policy", "old.json")[1].splitlines()[1:3] == [
        "  settings: upscale=2 colormode=color hierarchical=stacked filter_speckle=4 "
        "color_precision=6 layer_difference=16 mode=spline corner_threshold=60 "
        "length_threshold=10.0 splice_threshold=45",
        "  25 nodes, colour SSIM 0.981, colour error 0.59, 998 bytes",
    ]
    assert "colours are off" in command("disc.png", "--policy", "old.json")[1]


def test_a_stored_network_of_format_2_still_tells_jpegs_and_gradients(command, tmp_path):
    stored = ["git", "show", "51dd4e4:src/rlrepro/studies/logos/v1/policy.json"]
    (tmp_path / "old.json").write_bytes(subprocess.check_output(stored, cwd=ROOT))
    as_jpeg(sample((256, 192)), 40).save(tmp_path / "logo.jpg", quality="keep")
    gradient_disc(256).save(tmp_path / "disc.png")
    assert "palette=noisy" in command("logo.jpg", "--policy", "old.json")[1]
    assert "gradients=true" in command("disc.png", "--policy", "old.json")[1]


FINE = {"palette": "clean", "gradients": False, "tolerance": 0.1}
RULE = {"feature": "ink", "threshold": 2, "below": FINE, "above": {}}


@pytest.mark.parametrize(
    "policy",
    [
        {"format": 2, "presets": [{"palette": "clean", "upscale": 4, "curves": "spline"}]},
        {"format": 3, "presets": [FINE]},
        {"format": 3, "rule": RULE},
    ],
)
def test_stored_presets_and_rules_are_followed(policy, command, tmp_path):
    sample().save(tmp_path / "logo.png")
    (tmp_path / "own.json").write_text(json.dumps(policy))
    out = command("logo.png", "--policy", "own.json")[1]
    assert "palette=clean gradients=false tolerance=0.1" in out


@pytest.mark.parametrize(
    "text",
    [
        '{"format": 2}',
        '{"format": 3, "rule": {"feature": "mood", "threshold": 1, "below": {}, "above": {}}}',
        '{"format": 2, "presets": []}',
        '{"format": 2, "presets": [{"palette": "warm"}]}',
        '{"format": 2, "traces": 9, "layers": []}',
        '{"format": 2, "traces": 1, "layers": [{"weights": [[1]], "biases": [0]}]}',
        '{"format": 1, "layers": [{"weights": [[1]], "biases": [0]}]}',
    ],
)
def test_a_file_that_is_no_policy_is_refused(text, command, tmp_path):
    sample().save(tmp_path / "logo.png")
    (tmp_path / "other.json").write_text(text)
    status, _, err = command("logo.png", "--policy", "other.json")
    assert (status, "is not a policy" in err) == (2, True)


def test_bad_images_get_a_message_and_the_others_are_done(command, tmp_path):
    folder = tmp_path / "in"
    (folder / "sub").mkdir(parents=True)
    sample().save(folder / "sub" / "z.png")
    (folder / "cut.png").write_bytes((folder / "sub" / "z.png").read_bytes()[:300])
    (folder / "empty.jpg").touch()
    (folder / "._z.png").write_text("hidden")
    (folder / "notes.txt").write_text("not an image")
    Image.new("1", (6000, 5000)).save(folder / "huge.png")
    Image.new("RGB", (3, 90)).save(folder / "thin.png")
    Image.new("RGBA", (20, 20)).save(folder / "clear.png")
    status, out, err = command("in", "absent.png", "--out", "out")
    assert status == 2
    assert "1 of 7 images" in out
    assert list((tmp_path / "out").rglob("*.svg")) == [tmp_path / "out" / "sub" / "z.svg"]
    causes = [
        "nothing to trace",
        "damaged",
        "not a PNG or JPEG",
        "25 million",
        "under 8",
        "No such",
    ]
    for line, cause in zip(err.splitlines(), causes, strict=True):
        assert cause in line


def test_nothing_is_overwritten_unasked(command, tmp_path):
    sample().save(tmp_path / "logo.png")
    (tmp_path / "logo.svg").write_text("the original")
    status, _, err = command("logo.png")
    assert (status, (tmp_path / "logo.svg").read_text()) == (2, "the original")
    assert "--overwrite" in err
    assert command("logo.png", "--overwrite")[0] == 0
    assert "<path" in (tmp_path / "logo.svg").read_text()


def test_images_of_one_name_get_an_svg_each(command, tmp_path):
    for name in ("a/logo.png", "a/logo.jpg", "b/logo.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        COLOUR.save(tmp_path / name)
    assert command("a", "a/logo.png")[0] == 0
    assert {path.name for path in tmp_path.glob("a/*.svg")} == {"logo.png.svg", "logo.jpg.svg"}
    assert "would both become" in command("a", "b", "--out", "out")[2]
    assert "give --out a folder" in command("a", "--out", "one.svg")[2]
