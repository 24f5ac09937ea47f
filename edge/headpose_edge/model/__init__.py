"""The model file and the integer-only kernels that run its stages."""
