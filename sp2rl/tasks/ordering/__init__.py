"""Word ordering."""
