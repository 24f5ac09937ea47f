"""`headpose setup`: a process beside the service, which serves the page and writes the config."""
