"""One module a subcommand: `add_arguments(parser)`, and `run(arguments)` with the heavy imports."""
