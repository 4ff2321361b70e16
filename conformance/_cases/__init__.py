"""What is known of each operation: where to try it, and what it must give."""
