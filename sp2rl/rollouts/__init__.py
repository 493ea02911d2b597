"""Following a policy, recording its decisions, and pricing actions by roll-out."""
