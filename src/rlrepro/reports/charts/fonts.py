"""Fonts for text in any script.

DejaVu Sans comes with Matplotlib, and Noto Sans CJK with rlrepro, so what they cover looks the
same everywhere. Other scripts take a font of the machine, or are spelt in Latin letters.
"""

import logging
from collections.abc import Iterator
from functools import cache
from importlib import resources

from anyascii import anyascii
from matplotlib import font_manager

log = logging.getLogger(__name__)
USUAL, CJK = "DejaVu Sans", "Noto Sans CJK JP"


def is_usual(text: str) -> bool:
    """Whether the usual font has all of it."""
    return text.isascii() or all(_family_of(character) == USUAL for character in text)


def families(text: str) -> list[str]:
    """The fonts that draw `text`, in the order in which Matplotlib must try them."""
    return list(dict.fromkeys([USUAL, *sorted(filter(None, map(_family_of, text)), key=_rank)]))


def legible(text: str) -> str:
    """`text`, with Latin letters in place of any that no font has.

    >>> legible("PPO 策略")
    'PPO 策略'
    """
    spelt = (
        "".join(c if _family_of(c) else anyascii(c) for c in text) if not text.isascii() else text
    )
    if spelt != text:
        _warn()
    return spelt


@cache
def _warn() -> None:
    log.warning(
        "Some text is in a script for which this machine has no font, so figures and PDFs spell "
        "it in Latin letters. Install a font for it, such as Noto's, and clear Matplotlib's cache."
    )


def _rank(family: str) -> tuple[bool, bool, str]:
    return family != CJK, not family.startswith("Noto Sans"), family


@cache
def _family_of(character: str) -> str:
    if character.isascii():
        return USUAL
    return next((family for family in _candidates() if ord(character) in _covered(family)), "")


def _candidates() -> Iterator[str]:
    yield USUAL
    yield from _others()


@cache
def _others() -> list[str]:
    manager = font_manager.fontManager
    manager.addfont(str(resources.files("noto_cjk_sans_jp_regular") / "NotoSansCJKjp-Regular.otf"))
    # Last Resort claims every character, and draws each as a box. TeX's fonts misplace letters.
    names = {font.name for font in manager.ttflist if (font.style, font.weight) == ("normal", 400)}
    return sorted((n for n in names if not n.lstrip(".").startswith(("Last", "cm"))), key=_rank)


def file_of(family: str) -> str:
    return font_manager.findfont(font_manager.FontProperties(family=[family]))


@cache
def _covered(family: str) -> frozenset[int]:
    return frozenset(font_manager.get_font(file_of(family)).get_charmap())
