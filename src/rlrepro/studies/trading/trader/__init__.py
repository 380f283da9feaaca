"""What saved models import by name. The environment is in `v1.trader`."""
