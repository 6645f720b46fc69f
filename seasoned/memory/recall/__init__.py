"""Finds the memory that fits a moment, and words it for the agent. Standard library only."""
