"""Handwriting recognition."""
