"""The record of past work: events from hooks and transcripts, as threads of moments and as episodes."""
