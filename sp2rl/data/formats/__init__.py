"""Readers and writers of file formats. Those for one kind of data share a folder."""
