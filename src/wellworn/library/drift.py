"""Whether a routine's spot checks show more disagreement than its proof allowed.

This is Page's CUSUM: a running log-likelihood ratio, floored at zero, of a raised rate of disagreement against the
proven one. While the true rate is at most the proven one, a false alarm takes on average at least e^threshold checks
(Lorden, 1971), however often the sum is looked at.
"""

from collections.abc import Iterable
from math import log

CHECKS_TO_A_FALSE_ALARM = 1000
_THRESHOLD = log(CHECKS_TO_A_FALSE_ALARM)
# Below 5%, two unlucky checks would be enough. Above 50%, hardly any number would.
_LOWEST, HIGHEST = 0.05, 0.5


def evidence(disagreements: Iterable[bool], proven: float) -> tuple[float, float]:
    """The sum after these checks and the highest that it reached, each as a share of the threshold."""
    allowed = min(max(proven, _LOWEST), HIGHEST)
    drifted = (1 + allowed) / 2
    up, down = log(drifted / allowed), log((1 - drifted) / (1 - allowed))
    total = highest = 0.0
    for disagreed in disagreements:
        total = max(0.0, total + (up if disagreed else down))
        highest = max(highest, total)
    return total / _THRESHOLD, highest / _THRESHOLD
