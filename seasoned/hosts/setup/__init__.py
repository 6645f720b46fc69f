"""Connects a host: where it keeps its servers, hooks and commands, and how they are edited and tried."""
