"""Runs a host with nobody watching, as a replay agent or as a plain model."""
