"""The bridge to RLBot v5: the study's policy as a bot, and RLBot's bots as the study's rivals."""

import logging

# Importing RLBot strips the root logger and sets it to log everything, numba's compiler included.
_root = logging.getLogger()
_level, _handlers = _root.level, _root.handlers
import rlbot.managers  # noqa: E402, F401

_root.setLevel(_level)
_root.handlers = _handlers
