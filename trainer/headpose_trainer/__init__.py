"""Training, exporting and evaluating models on a workstation."""
