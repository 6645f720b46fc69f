"""Turns hook events and transcripts into episodes."""
