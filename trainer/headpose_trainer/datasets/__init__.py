"""Reading labelled photos from the layouts that they come in."""
