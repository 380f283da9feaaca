"""Versions of what the harness does. Each engine's is in `training/engines/table.py`.

Raise one when the same settings give other bits, and give the reason in CHANGELOG.md.
`nox -s certify` says which.
"""

LOOP = 1  # the training loop, and the environments as it steps them; part of every run's key
COMMAND = 2  # how another program is started, and how its logs become a run's
SCORING = 1  # test episodes, and the scores made from them; raising it retrains nothing

# These enter the plan and no key, so raising one repeats its stage and retrains nothing.
TABLES = 1  # the files of `results/`, beyond the scores
STOPPING = 3  # how many seeds the looks of a sequential experiment ask for
FILMING = 1  # which episodes are filmed, and their videos
SEARCHING = 2  # the trials that a search proposes, and its winner

# These enter only the keys of the arms that they concern, which `planning/versions.py` picks.
ARGUMENTS = 2  # what a user's code receives as its kwargs and options
DRAWING = 2  # observations that are drawn with SDL
EPSILON = 2  # DQN's sampled actions in validation and test
STEERING = 2  # hyperparameters that a callback or a subclass sets
TARGETS = 2  # when SAC copies into its target networks
