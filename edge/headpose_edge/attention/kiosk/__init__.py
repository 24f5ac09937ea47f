"""The kiosk profile: visits, and how long each visitor faced the screen."""
