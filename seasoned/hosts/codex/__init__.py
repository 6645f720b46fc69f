"""What is particular to Codex."""
