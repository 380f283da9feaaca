"""Counts the nodes of an SVG document: the anchor points that an editor shows."""

from xml.etree import ElementTree

from fontTools.pens.recordingPen import RecordingPen
from fontTools.svgLib.path import parse_path

_SHAPES = {"circle": 4, "ellipse": 4, "rect": 4, "line": 2}


def count_nodes(svg: str) -> int:
    """An arc has a node for each quarter turn, as an editor makes curves of it.

    >>> count_nodes('<svg><path d="M0 0H9V9L0 0z"/><circle r="2"/></svg>')
    7
    """
    count = 0
    for element in ElementTree.fromstring(svg).iter():
        tag = element.tag.rpartition("}")[2]
        count += _SHAPES.get(tag, 0) * (2 if tag == "rect" and element.get("rx") else 1)
        if points := element.get("points"):
            count += _in_path(f"M{points}")
        count += _in_path(element.get("d", ""))
    return count


def _in_path(data: str) -> int:
    """Points that coincide in one outline, as its start and its end do, are one node."""
    pen = RecordingPen()
    outlines: list[set[tuple[float, float]]] = []
    parse_path(data, pen)
    for command, points in pen.value:
        if command == "moveTo":
            outlines.append(set())
        if points:
            outlines[-1].add((round(points[-1][0], 2), round(points[-1][1], 2)))
    return sum(map(len, outlines))
