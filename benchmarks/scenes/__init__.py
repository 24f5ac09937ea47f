"""Whole drives and kiosk visits with known truth, composed from photos."""
