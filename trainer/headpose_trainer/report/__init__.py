"""The evaluation report: one HTML page with nothing to fetch."""

from .page import write_report

__all__ = ["write_report"]
