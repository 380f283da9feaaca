"""Charts for a report's section: drawn once, and shown static in print and interactive on the page.

The names in `__all__` are public.
"""

from rlrepro.reports.charts.marks import (
    Band,
    Box,
    Chart,
    Heatmap,
    Line,
    Panel,
    Points,
    Region,
    Rule,
)

__all__ = ["Band", "Box", "Chart", "Heatmap", "Line", "Panel", "Points", "Region", "Rule"]
