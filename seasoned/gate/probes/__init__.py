"""Asks a model what it would still do at recorded moments, with and without a lesson. Nothing is executed."""
