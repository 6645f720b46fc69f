"""The tips that a program can prove with no model: by a rerun, or by the record. The reading finds all others."""
