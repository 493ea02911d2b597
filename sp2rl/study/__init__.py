"""Studies: cross problems, recipes, settings and seeds, and report what differs."""

from sp2rl.study.runner import report_study, run_study
from sp2rl.study.tables import Results

__all__ = ["Results", "report_study", "run_study"]
