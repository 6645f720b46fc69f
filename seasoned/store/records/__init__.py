"""What the store holds, one module a subject."""
