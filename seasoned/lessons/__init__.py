"""Finds lessons by what recurs across a project's conversations, with no model."""
