"""Turns episodes and commits into cases, and grades what a replay leaves."""
