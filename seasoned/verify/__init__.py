"""Checks, the review of claims, and the making of cases."""
