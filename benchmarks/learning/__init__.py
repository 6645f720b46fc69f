"""Whether Seasoned makes an agent better, measured with a real model."""
