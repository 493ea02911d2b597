"""The adapter that fits a task in plain Python to the contract."""
