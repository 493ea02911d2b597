"""End the process soon after Ctrl-C, even inside a long call into compiled code."""

import os
import signal
import socket
import sys
import threading
import time

from sp2rl.storage.atomic import remove_drafts

_STATUS = 130
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_GRACE_SECONDS = 1.0
_SHOW_CURSOR = "\x1b[?25h"
_reported = threading.Lock()


def watch() -> None:
    """Start a thread that ends the process a moment after SIGINT or SIGTERM, if it has not ended.

    Python raises `KeyboardInterrupt` only between calls, but a thread hears of a signal at once.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    listening, ringing = socket.socketpair()
    ringing.setblocking(False)
    signal.set_wakeup_fd(ringing.detach())
    threading.Thread(target=_end_after_grace, args=(listening,), daemon=True).start()


def _end_after_grace(listening: socket.socket) -> None:
    while listening.recv(1)[0] not in _SIGNALS:
        pass
    time.sleep(_GRACE_SECONDS)
    try:
        remove_drafts()
        if multiprocessing := sys.modules.get("multiprocessing"):
            for worker in multiprocessing.active_children():
                worker.terminate()
        report(f"{_SHOW_CURSOR}\n" if sys.stderr.isatty() else "")  # A progress bar hides it.
    finally:
        os._exit(_STATUS)


def report(prefix: str = "") -> int:
    """Print that the run was interrupted, once whichever thread calls, and return the exit status."""
    if _reported.acquire(blocking=False):
        print(f"{prefix}sp2rl: interrupted", file=sys.stderr, flush=True)
    return _STATUS
