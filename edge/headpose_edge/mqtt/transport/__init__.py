"""Getting messages to a broker that may be slow, limited or hung."""
