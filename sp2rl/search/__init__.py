"""The task contract: what a task gives the rest of sp2rl."""
