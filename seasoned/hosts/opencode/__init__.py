"""What is particular to opencode."""
