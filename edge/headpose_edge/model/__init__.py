"""The model file and its stages: checked integer tables, which the kernels run."""

BUNDLED_NAMES = ("default", "mblbp")
