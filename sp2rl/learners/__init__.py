"""Learners: scikit-learn style estimators that fit a policy to a task."""
