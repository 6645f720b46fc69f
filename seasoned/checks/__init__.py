"""Recognises, runs and judges the commands and file checks that verify work."""
