"""Paired whole replays: the same cases with and without a change, to decide on a broad skill or to report on it."""
