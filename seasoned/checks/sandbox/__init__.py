"""Snapshots of a project, and the sandbox in which commands run on them."""
