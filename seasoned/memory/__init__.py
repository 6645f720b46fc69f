"""Records, the store and its migrations, settings, skill files and their index."""
