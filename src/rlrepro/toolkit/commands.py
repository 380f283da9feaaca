"""Commands of your own, with rlrepro's arguments, messages and exit statuses."""

from rlrepro.cli.program import File, Out, Overrides, Workers, new_app, require_extra, run_app
from rlrepro.training.pins import pins

__all__ = ["File", "Out", "Overrides", "Workers", "new_app", "pins", "require_extra", "run_app"]
