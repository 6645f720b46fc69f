"""The interface to language models, their prompts, and the daily budget."""
