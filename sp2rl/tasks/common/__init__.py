"""The base classes and the built-in data that several tasks share."""
