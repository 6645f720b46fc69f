"""The local page. `seasoned status` prints its overview too."""
