"""The long-running service: its frame loop, its process and its settings."""
