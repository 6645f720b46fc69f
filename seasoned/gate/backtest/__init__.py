"""Runs triggers over the recorded history. It costs nothing, and calls no model."""
