"""Multiclass classification."""
