"""One Protocol over language models, the prompts that they read, and the budget that they spend."""
