"""What is particular to VS Code with Copilot."""
