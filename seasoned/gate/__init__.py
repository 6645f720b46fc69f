"""The gate: nothing enters memory without evidence. Importing it loads only the pure release rule."""

from seasoned.gate.sequential import Decision, Trial, decide

__all__ = ["Decision", "Trial", "decide"]
