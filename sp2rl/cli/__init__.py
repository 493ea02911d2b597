"""The command line. Each command has `configure(parser)` and `run(args)`, and imports lazily."""
