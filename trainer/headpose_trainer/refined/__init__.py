"""The detector and the refined forests, which `--method refined` trains."""
