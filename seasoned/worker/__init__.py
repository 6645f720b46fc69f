"""The one process that learns. It is started on demand, elected by a file lock, and gone when the queue is empty."""
