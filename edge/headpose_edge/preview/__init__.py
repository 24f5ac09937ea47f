"""The page that shows what the service sees: read-only as the preview, and as `headpose setup`."""
