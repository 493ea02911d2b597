"""Scorers give each legal action of a state a score. Rollouts and decoders take any of them."""
