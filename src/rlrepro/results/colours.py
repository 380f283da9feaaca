"""The arms' colours on a dark page."""

from rlrepro.results.loading import PALETTE

# Chosen one by one, since merely lightening the palette's dark colours makes twins of its blues.
_LIGHTER = (
    *("#2E86F0", "#F0701E", "#1DB889", "#E28FBF", "#F5C53B", "#7FE0FA", "#D9D9D9"),
    *("#B07CFF", "#999933", "#DB3A6F", "#44AA99", "#BB55AA", "#4AA83A"),
)
ON_DARK = dict(zip(PALETTE, (*_LIGHTER, *PALETTE[len(_LIGHTER) :]), strict=True))
