"""Vowel duration."""
