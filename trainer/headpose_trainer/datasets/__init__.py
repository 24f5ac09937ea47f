"""Reading labelled photos from the layouts that they come in."""

from .dataset import Dataset
from .layouts import open_dataset, read_dataset
from .photo import Photo

__all__ = ["Dataset", "Photo", "open_dataset", "read_dataset"]
