"""Images as pixels: files read as a viewer shows them, and SVG documents drawn by resvg."""

import io
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import resvg_py
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageColor, ImageOps, UnidentifiedImageError
from scipy import ndimage

from rlrepro import InputError
from rlrepro.toolkit.files import write_atomically

Pixels = NDArray[np.uint8]

SUFFIXES = (".png", ".jpg", ".jpeg")
MAX_PIXELS = 25_000_000
MAX_BYTES = 100_000_000
MIN_SIDE = 8  # SSIM's window must fit
MIN_ALPHA = 8  # of 255, for the most opaque pixel
BACKDROPS = ("#ffffff", "#181818", "#808080", "#4060a0")


@dataclass(frozen=True)
class Raster:
    """An image to trace. If it has `alpha`, it is judged as it looks on `backdrop`."""

    rgb: Pixels
    alpha: Pixels | None = None
    backdrop: str = "#ffffff"

    @cached_property
    def seen(self) -> Pixels:
        if self.alpha is None:
            return self.rgb
        image = Image.fromarray(self.rgb)
        backdrop = Image.new("RGB", image.size, self.backdrop)
        return np.array(Image.composite(image, backdrop, Image.fromarray(self.alpha)))


def draw(svg: str, width: int, height: int, backdrop: str = "#ffffff") -> Pixels:
    png = resvg_py.svg_to_bytes(
        svg_string=svg, width=width, height=height, background=backdrop, skip_system_fonts=True
    )
    return np.array(Image.open(io.BytesIO(png)).convert("RGB"))


def image_files(folder: Path) -> list[Path]:
    """The images in a folder and below it, without hidden ones such as macOS's `._` files."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def read_image(path: Path) -> Image.Image:
    """An upright sRGB image with 8 bits a channel and an alpha channel."""
    too_large = f"it has over {MAX_PIXELS // 10**6} million pixels; scale it down"
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"it is over {MAX_BYTES // 10**6} MB; scale it down")
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(path, formats=("PNG", "JPEG")) as image,
        ):
            if image.width * image.height > MAX_PIXELS:
                raise InputError(too_large)
            if min(image.size) < MIN_SIDE:
                raise InputError(f"it is under {MIN_SIDE} pixels wide or high; scale it up")
            return _as_rgba(ImageOps.exif_transpose(image))
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(too_large) from error
    except UnidentifiedImageError as error:
        raise InputError("it is not a PNG or JPEG image; save it as one") from error
    except ImageCms.PyCMSError as error:
        raise InputError(f"its colour profile is unusable ({error}); save it as sRGB") from error
    except (OSError, SyntaxError, ValueError) as error:  # all of which Pillow's decoders raise
        reason = getattr(error, "strerror", None) or f"the file is damaged: {error}"
        raise InputError(f"it cannot be read ({reason})") from error


def _as_rgba(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode == "I;16":  # Pillow's own conversion clips at 255
        deep = np.asarray(image)
        alpha = 255 * (deep != image.info.get("transparency", -1))
        image = Image.fromarray(np.dstack([(deep / 257).round(), alpha]).astype(np.uint8))
    rgba = image.convert("RGBA")
    if not profile:
        return rgba
    embedded = ImageCms.getOpenProfile(io.BytesIO(profile))
    mode = {"CMYK": "CMYK", "GRAY": "L"}.get(embedded.profile.xcolor_space, "RGB")
    colours = (image if image.mode == mode else rgba).convert(mode)
    srgb = ImageCms.profileToProfile(
        colours, embedded, ImageCms.createProfile("sRGB"), outputMode="RGB"
    )
    assert srgb is not None
    srgb.putalpha(rgba.getchannel("A"))
    return srgb


def write_png(path: Path, pixels: Pixels) -> None:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "png")
    write_atomically(path, file.getvalue())


def fitted(image: Image.Image, side: int) -> Image.Image:
    """The image, reduced if need be until its longer side is `side`."""
    scale = min(1.0, side / max(image.size))
    width, height = (max(MIN_SIDE, round(length * scale)) for length in image.size)
    return image.resize((width, height), Image.Resampling.HAMMING)  # which does not ring


def as_raster(image: Image.Image) -> Raster:
    pixels = np.array(image)
    rgb, alpha = pixels[..., :3].copy(), pixels[..., 3].copy()
    if alpha.min() == 255:
        return Raster(rgb)
    if alpha.max() < MIN_ALPHA:
        raise InputError("it is transparent everywhere; there is nothing to trace")
    solid = alpha > alpha.max() // 2
    if solid.all():
        return Raster(rgb, alpha)
    # Clear pixels hide arbitrary colours, which upscaling would blend into the outline.
    nearest = ndimage.distance_transform_edt(~solid, return_distances=False, return_indices=True)
    bled = np.where((alpha <= alpha.max() // 8)[..., None], rgb[tuple(nearest)], rgb)
    return Raster(bled, alpha, _backdrop(rgb[solid]))


def _backdrop(colours: np.ndarray) -> str:
    """The first backdrop that hides the least of the logo. White on white could not be scored."""

    def hidden(backdrop: str) -> float:
        distance = np.abs(colours - np.array(ImageColor.getrgb(backdrop), np.int16)).max(axis=1)
        return round(float((distance < 40).mean()), 2)

    return min(BACKDROPS, key=hidden)
