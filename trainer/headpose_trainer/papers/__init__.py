"""The forests of the two papers, which know classes."""
