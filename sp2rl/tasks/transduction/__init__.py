"""String transduction."""
