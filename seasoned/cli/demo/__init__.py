"""`seasoned demo`: shows Seasoned learning in a made-up project, with no API key and no set-up."""
