"""From pixels to SVG: finds regions and their fills, and fits curves to their outlines."""
