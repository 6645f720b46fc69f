"""Judging "this failed, then that worked" from its text: shared by the miner of tips and by their proof."""
