"""What is particular to each coding agent: its config, its transcripts, its headless runs."""
