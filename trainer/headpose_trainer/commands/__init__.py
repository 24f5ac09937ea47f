"""The subcommands of `headpose-train`. Only the chosen one is imported."""
