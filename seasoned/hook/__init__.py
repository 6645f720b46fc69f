"""The hook entry point and what it shares with the rest. Standard library only, and little of that: hosts wait."""
