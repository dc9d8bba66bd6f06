"""The Temporal workflow of a run. Temporal picks the worker and notices its death; the journal stays the truth.

Its history holds ids only, so no argument, result or secret reaches the Temporal server.
"""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

NAME = "WellwornRun"
ACTIVITY = "wellworn_advance"
WAKE = "wake"

HEARTBEAT_SECONDS = 1.0
_SILENCE = timedelta(seconds=6)
"""A worker that has not been heard from for this long is taken for dead. The lease then has the last word."""
_RETRY = RetryPolicy(initial_interval=timedelta(seconds=1), maximum_interval=timedelta(seconds=10))


@workflow.defn(name=NAME, sandboxed=False)
class RunWorkflow:
    """Ends when the run ends, waits or needs attention. An answer starts it again."""

    def __init__(self) -> None:
        self._woken = False

    @workflow.signal(name=WAKE)
    def wake(self) -> None:
        self._woken = True

    @workflow.run
    async def run(self, workspace: str, run: str) -> str:
        while True:
            self._woken = False
            status: str = await workflow.execute_activity(
                ACTIVITY,
                args=[workspace, run],
                result_type=str,
                start_to_close_timeout=timedelta(days=365),
                heartbeat_timeout=_SILENCE,
                retry_policy=_RETRY,
            )
            if status != "running" and not self._woken:
                return status
