"""The vehicle profile: who drives, where the road is, and when to raise an alert."""
