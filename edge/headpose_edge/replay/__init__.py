"""Running a recording through a config, away from any broker and state."""
