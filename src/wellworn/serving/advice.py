"""One line in the log, when most of an agent's calls in this process are forwarded for a reason that has a fix."""

import logging
from collections import deque

from wellworn.recording.fixes import LATEST, fix_for, remedy_for

logger = logging.getLogger("wellworn")

_MOST_AGENTS = 1000


class Adviser:
    """Threads may share it."""

    def __init__(self) -> None:
        self._reasons: dict[str, deque[str]] = {}
        self._told: dict[tuple[str, str], object] = {}

    def note(self, agent: str, reason: str) -> None:
        """The reason of a served call is empty."""
        if agent not in self._reasons and len(self._reasons) >= _MOST_AGENTS:
            return
        reasons = self._reasons.setdefault(agent, deque(maxlen=LATEST))
        reasons.append(reason)
        if (agent, reason) in self._told or not remedy_for(reason):
            return
        if (fix := fix_for(agent, tuple(reasons))) and self._told.setdefault((agent, fix.reason), fix) is fix:
            logger.warning("Wellworn: %s", fix)
