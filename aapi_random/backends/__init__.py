"""The built-in backends. They are private, and reached only through their entry points."""
