"""Reads each host's saved conversations into the events that its hooks would have given."""
