"""Features of tokens in a sentence."""
