"""Learners that train a classifier on the states that rollouts visit."""
