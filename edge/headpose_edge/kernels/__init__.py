"""All numba code of the edge, and its ahead-of-time build. Callers need only `loader`."""
