"""Linear models and the cost-sensitive examples that they score. Nothing here needs a task."""
