"""Coverage-guided fuzzing of Seasoned's own readers."""
