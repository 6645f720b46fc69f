"""The program that hosts run at each event. Standard library only, and little of that: hosts wait for it."""
