"""The board, systemd and the files that the service keeps."""
