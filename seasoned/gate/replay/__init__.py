"""Replays: an agent tries a case again, in a sandbox, with one frozen version of memory."""
