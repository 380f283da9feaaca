"""Charts, pages, PDF and the export."""
