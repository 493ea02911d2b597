"""Follow a policy's error through every reduction, from binary mistakes up to the task loss."""

from sp2rl.diagnosis.report import Diagnosis, diagnose, diagnose_batch

__all__ = ["Diagnosis", "diagnose", "diagnose_batch"]
