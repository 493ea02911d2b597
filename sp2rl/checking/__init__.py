"""Find the faults of a task before they spoil a model."""

from sp2rl.checking.check import Report, check_task

__all__ = ["Report", "check_task"]
