"""Small drawn logos, on which a trace takes a millisecond or two."""

import io

import numpy as np
import resvg_py
from PIL import Image, ImageDraw

RED, BLUE = (220, 40, 30), (20, 60, 200)


def sample(size=(64, 48), background=(255, 255, 255, 255), colours=(RED, BLUE), sides=0):
    """A disc (or a polygon of `sides`) on the left and a bar on the right, anti-aliased."""
    width, height = 4 * size[0], 4 * size[1]
    image = Image.new("RGBA", (width, height), background)
    pen, radius = ImageDraw.Draw(image), 0.4 * min(width * 0.65, height)
    if sides:
        pen.regular_polygon((0.33 * width, height / 2, radius), sides, 10, fill=colours[0])
    else:
        pen.circle((0.33 * width, height / 2), radius, fill=colours[0])
    pen.rectangle((0.7 * width, 0.2 * height, 0.9 * width, 0.8 * height), fill=colours[1])
    return image.reduce(4)


def document(markup, width=128, height=96):
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}">{markup}</svg>'
    )


def rendered(svg, zoom=1):
    png = resvg_py.svg_to_bytes(svg_string=svg, zoom=zoom, skip_system_fonts=True)
    return Image.open(io.BytesIO(png)).convert("RGBA")


def gradient_disc(side=128, radial=False, colours=(BLUE, RED)):
    """Its two colours are about as light as each other, so that luma hardly shows the gradient."""
    y, x = (np.mgrid[:side, :side] + 0.5) / side - 0.5
    along = (np.hypot(x + 0.1, y) * 2 if radial else x + 0.5).clip(0, 1)[..., None]
    paint = (1 - along) * colours[0] + along * colours[1]
    cover = ((0.4 - np.hypot(x, y)) * side + 0.5).clip(0, 1)[..., None]
    return Image.fromarray((cover * paint + (1 - cover) * 255).round().astype(np.uint8))


def as_jpeg(image, quality):
    file = io.BytesIO()
    image.convert("RGB").save(file, "jpeg", quality=quality)
    return Image.open(file)


def pixels(image):
    return np.array(image.convert("RGB"))


def write_folder(folder, brands=5, each=3):
    for brand in range(brands):
        for number in range(each):
            colours = ((40 * brand, 90, 200 - 60 * number), (0, 0, 0))
            path = folder / f"brand{brand}-{number}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            sample((56, 40), colours=colours, sides=(0, 3, 5)[number % 3]).save(path)
