"""Lets a job in a worker restart its timeout. Outside a worker, this imports no multiprocessing module."""

import signal
from collections.abc import Callable

SendMessage = Callable[[bytes], None]


class _WorkerState:
    """Set only in a worker."""

    send_message: SendMessage | None = None
    timeout_seconds = 0.0


def enable_heartbeats(send_message: SendMessage) -> None:
    _WorkerState.send_message = send_message


def set_watchdog(timeout_seconds: float) -> None:
    """In a worker: exit well after `timeout_seconds`, in case a killed parent cannot enforce it. 0 cancels this."""
    _WorkerState.timeout_seconds = timeout_seconds
    if hasattr(signal, "alarm"):
        signal.alarm(min(int(2 * timeout_seconds) + 10, 2**31 - 1) if timeout_seconds else 0)


def send_heartbeat(*_: object) -> None:
    """Restart the timeout of the current job. Outside a worker, do nothing."""
    if _WorkerState.send_message:
        set_watchdog(_WorkerState.timeout_seconds)
        _WorkerState.send_message(b"")
