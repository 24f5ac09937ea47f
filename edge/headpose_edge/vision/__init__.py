"""From frames to faces: search, alignment, pose and tracking."""
