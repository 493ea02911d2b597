"""The task contract, and the rollouts that every learner and environment shares."""
