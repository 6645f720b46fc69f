"""Seasoned lets a coding agent learn from its own work, and lets nothing into memory without evidence."""

__version__ = "0.1.0"
