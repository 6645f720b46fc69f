"""Tips, which say what to run when a command fails: whether one holds, and its proof by running both commands."""
