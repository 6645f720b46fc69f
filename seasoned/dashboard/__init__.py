"""The local page that `seasoned ui` serves."""
