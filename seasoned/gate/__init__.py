"""The gate: nothing enters memory without evidence or a person. Importing it loads only the pure release rule."""

from seasoned.gate.release_rule import Decision, Trial, decide

__all__ = ["Decision", "Trial", "decide"]
