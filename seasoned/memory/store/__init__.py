"""The SQLite database and its records, the settings, backups and forgetting."""
