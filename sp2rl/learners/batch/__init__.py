"""The batch trainers: one update rule each, over a shared loop."""
