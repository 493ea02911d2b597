"""Chunking and named entities."""
