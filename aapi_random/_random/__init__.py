"""Keys, the state of a stream of them, and the Generator."""
