"""The judges and metrics that several tasks share."""
