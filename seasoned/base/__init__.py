"""What every package shares: errors, paths, redaction, git, snapshots, events and the spool. Standard library only."""
