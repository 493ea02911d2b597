"""Multilabel classification."""
