"""What is particular to Gemini CLI."""
