"""All numba code of the edge."""
