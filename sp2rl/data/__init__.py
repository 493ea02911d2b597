"""Readers, writers, generators and downloads."""
