"""Asks a model for its next action at recorded moments, with and without a lesson. Nothing is executed."""
