"""How high the share of disagreeing turns may really be."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import betaincinv

from wellworn.proving.replay import Trial

CONFIDENCE = 0.95
_DRAWS = 1000


def error(trials: Sequence[Trial]) -> float:
    return sum(trial.disagreement is not None for trial in trials) / len(trials) if trials else 0.0


def upper_bound(trials: Sequence[Trial]) -> float:
    """The one-sided bound, from resampling whole groups, since one user's turns are alike.

    Resampling cannot doubt a short run without any fault, so the bound is never below the exact binomial one.
    """
    served = Counter(trial.group for trial in trials)
    wrong = Counter(trial.group for trial in trials if trial.disagreement is not None)
    if wrong.total() == served.total():
        return 1.0
    table = np.array([(wrong[group], served[group]) for group in sorted(served)])
    draws = np.random.default_rng(0).multinomial(len(table), np.full(len(table), 1 / len(table)), _DRAWS) @ table
    resampled = np.quantile(draws[:, 0] / draws[:, 1], CONFIDENCE)
    return max(float(resampled), exact_bound(wrong.total(), served.total()))


def least_bound(trials: Sequence[Trial], share: float, *, each: int = 2) -> float:
    """The bound that so few users leave, if this share of their turns disagreed.

    So many turns of `each` count. Further ones mostly repeat these, and show little about the next user.
    """
    telling = min(len(trials), each * len({trial.group for trial in trials}))
    return exact_bound(share * telling, telling) if share < 1 else 1.0


def exact_bound(faults: float, trials: int) -> float:
    """The one-sided binomial bound, for trials that are independent."""
    return float(betaincinv(faults + 1, trials - faults, CONFIDENCE))
