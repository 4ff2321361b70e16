"""How operations take part in what a library does with them. The engine loads a file by name."""
