"""What the words of a heading or a label say about its column or row."""

import re
from functools import lru_cache

# Whole headings by role, as `key` spells them, the likeliest first.
ROLES = {
    role: names.split()
    for role, names in {
        "arm": "arm algorithm algo alg agent method variant group config model name",
        "task": "env environment task game gym",
        "seed": "seed randomseed seednumber seedid rngseed run runid runnumber trial repeat "
        "repetition rep replicate",
        "episode": "episode episodes ep episodeid episodenumber episodeindex",
        "step": "step steps timestep timesteps totaltimesteps globalstep envstep envsteps "
        "environmentsteps totalsteps trainingsteps numtimesteps timestepstotal totalframes "
        "envframes frame frames epoch iteration iter update generation",
        "score": "score return finalscore finalreturn meanreturn meanreward",
        "index": "index idx id no nr n row unnamed0",
        "remark": "note notes comment comments remark remarks date walltime timestamp created "
        "status state gpu cpu device machine user host "
        "hostname path file filename folder url runname",
    }.items()
}
_ROLE_OF = {name: role for role, names in ROLES.items() for name in names}


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


RETURNS = _vocabulary("score scores return returns reward rewards ret rew value result results")
SPREADS = _vocabulary(
    "std stdev stddev stdv sd sem se stderr var variance deviation ci iqr sigma \N{PLUS-MINUS SIGN}"
)
_CENTRES = _vocabulary("mean average avg median iqm")
_STATISTICS = (
    SPREADS
    | _CENTRES
    | _vocabulary(
        "total totals subtotal grandtotal sum count min minimum max maximum range error best worst "
        "overall all summary difference diff quartile percentile interval"
    )
)
_QUANTITIES = RETURNS | _vocabulary(
    "length len time runtime duration elapsed seconds secs minutes hours fps loss success "
    "successes solved accuracy cost auc performance final steps timesteps episodes frames"
)
_QUALIFIERS = _vocabulary(
    "episode episodic ep eval evaluation test train training validation val rollout last per of "
    "standard dev err grand confidence normalized normalised human cumulative wall clock rate is "
    "to s sec ms h lower upper low high seeds runs pi v q"
)
_SETTINGS = _vocabulary(
    "lr learningrate gamma discount lambda gaelambda alpha tau epsilon eps batchsize nsteps "
    "nepochs epochs nenvs entcoef cliprange hiddensize buffersize"
)
_NUMBERED = re.compile(r"(seed|run|trial|rep|s)?\d+")


def key(name: str) -> str:
    """
    >>> key(" Mean Reward"), key("time/total_timesteps")
    ('meanreward', 'timetotaltimesteps')
    """
    return re.sub(r"[\W_]", "", name.casefold())


@lru_cache(maxsize=2**16)
def words(name: str) -> tuple[str, ...]:
    """
    >>> words("AverageEpRet"), words("95% CI")
    (('average', 'ep', 'ret'), ('ci',))
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("+/-", "\N{PLUS-MINUS SIGN}")
    return tuple(re.findall(r"[^\W\d_]+|\N{PLUS-MINUS SIGN}", spaced.casefold()))


@lru_cache(maxsize=2**16)
def role(heading: str) -> str | None:
    """
    >>> [role(heading) for heading in ("Env name", "#", "learning_rate", "PPO")]
    ['task', 'index', 'setting', None]
    """
    name = key(heading)
    if heading == "#":
        return "index"
    if name in _SETTINGS:
        return "setting"
    if name not in _ROLE_OF and (stem := _ROLE_OF.get(re.sub(r"(name|id)$", "", name))):
        return stem if stem in ("arm", "task") else None
    return _ROLE_OF.get(name)


def measure_words(heading: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The words that name something, and those that say what was measured of it.

    >>> measure_words("PPO mean return")
    (('ppo',), ('mean', 'return'))
    """
    known = _STATISTICS | _QUANTITIES | _QUALIFIERS
    own = words(heading)
    return tuple(w for w in own if w not in known), tuple(w for w in own if w in known)


def is_measurement(heading: str) -> bool:
    """Whether it names a quantity of a run, where an arm's heading names a method.

    >>> [is_measurement(heading) for heading in ("EpLen", "std", "reward shaping", "test")]
    [True, True, False, False]
    """
    name, measure = measure_words(heading)
    return not name and not (_STATISTICS | _QUANTITIES).isdisjoint(measure)


def is_return(heading: str) -> bool:
    """Whether it names a run's return, and not the spread or an extreme of its returns."""
    own = set(words(heading))
    extreme = (own & _STATISTICS) - _CENTRES - {"total", "sum"}
    return is_measurement(heading) and not extreme and bool(own & RETURNS or own <= _CENTRES)


def metric_named(heading: str) -> str:
    """
    >>> [metric_named(name) for name in ("eval/mean_reward", "Final", "value_loss", "generation")]
    ['return', 'return', 'value_loss', 'generation']
    """
    own = set(words(heading)) - _QUALIFIERS - _CENTRES - {"final", "performance", "total", "sum"}
    other = own & (_QUANTITIES | SPREADS) - RETURNS
    return "return" if own <= {"r"} or (own & RETURNS and not other) else heading


def is_swept(number: str) -> bool:
    """Whether it looks like the value of a setting, as 0.1, 64 and 5000 do, and unlike a seed."""
    if not number.isdecimal():
        return True
    return 4 < int(number) < 10**8 and (int(number) % 1000 == 0 or int(number).bit_count() == 1)


def is_summary(label: str) -> bool:
    """
    >>> [is_summary(label) for label in ("Std. Dev.", "95% CI", "Mean return", "seed 3", "")]
    [True, True, True, False, False]
    """
    return key(label) in _STATISTICS or (not measure_words(label)[0] and mentions_statistic(label))


def mentions_statistic(label: str) -> bool:
    return not _STATISTICS.isdisjoint(words(label))


def is_numbered(label: str) -> bool:
    """
    >>> [is_numbered(label) for label in ("3", "Seed 3", "25%", "TD3")]
    [True, True, False, False]
    """
    return "%" not in label and bool(_NUMBERED.fullmatch(key(label)))
