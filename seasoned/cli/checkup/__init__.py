"""What `seasoned doctor` examines."""
