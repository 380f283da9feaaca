"""The table of actions. Each is one move on the ground and another in the air."""

from rlrepro.studies.rocket.game.mechanics import MECHANICS
from rlrepro.studies.rocket.game.physics import Controls

_SIDEWAYS = ("steer", "yaw", "roll")  # positive is towards the ball's side
_MOVES: dict[str, dict[str, float]] = {
    "boost": {"boost": True},
    "boost_towards": {"steer": 1, "yaw": 1, "boost": True},
    "boost_away": {"steer": -1, "yaw": -1, "boost": True},
    "drive": {},
    "drive_towards": {"steer": 1, "yaw": 1},
    "drive_away": {"steer": -1, "yaw": -1},
    "slide_towards": {"steer": 1, "handbrake": True},
    "slide_away": {"steer": -1, "handbrake": True},
    "veer_towards": {"steer": 0.35, "boost": True},
    "veer_away": {"steer": -0.35, "boost": True},
    "coast": {"throttle": 0},
    "reverse": {"throttle": -1},
    "reverse_towards": {"throttle": -1, "steer": 1},
    "reverse_away": {"throttle": -1, "steer": -1},
    "jump": {"jump": True},
    "roll_towards": {"roll": 1},
    "roll_away": {"roll": -1},
    "nose_up": {"pitch": 1},
    "nose_down": {"pitch": -1},
    "climb": {"pitch": 1, "boost": True},
    "dodge": {"jump": True, "pitch": -1},
    "dodge_towards": {"jump": True, "yaw": 1},
    "dodge_away": {"jump": True, "yaw": -1},
    "dodge_diagonally": {"jump": True, "pitch": -1, "yaw": 1},
}
MOVES = (  # on the ground, and in the air
    *((name, name) for name in list(_MOVES)[:6]),
    ("slide_towards", "roll_towards"),
    ("slide_away", "roll_away"),
    ("veer_towards", "dodge_towards"),
    ("veer_away", "dodge_away"),
    ("coast", "dodge_diagonally"),
    ("reverse", "nose_up"),
    ("reverse_towards", "climb"),
    ("reverse_away", "nose_down"),
    ("jump", "jump"),
    ("jump", "dodge"),
)
ACTIONS = (*MOVES, *((name, name) for name in MECHANICS))


def action_named(name: str) -> int:
    """
    >>> action_named("slide_away"), action_named("roll_away"), action_named("flick")
    (7, 7, 17)
    """
    return [name in names for names in ACTIONS].index(True)


def _controls(name: str, side: int, jump_held: bool) -> Controls:
    if jump_held and name.startswith("dodge"):
        return Controls(throttle=1)  # a dodge takes a new press, so this step lets go
    move = {"throttle": 1} | _MOVES[name]
    return Controls(**{key: side * v if key in _SIDEWAYS else v for key, v in move.items()})


# By whether the view is mirrored, the car is on the ground and jump is held, and then by action.
TABLE = [
    [
        [[_controls(names[not grounded], side, held) for names in MOVES] for held in (False, True)]
        for grounded in (False, True)
    ]
    for side in (1, -1)
]
