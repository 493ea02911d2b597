"""Files: opening them, downloading public ones, and reading their formats."""
