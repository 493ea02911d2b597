"""Turning inputs into feature ids."""
