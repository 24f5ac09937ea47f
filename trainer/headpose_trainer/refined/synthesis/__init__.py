"""Endless training patches for the detector and the refined forests, from few photos."""
