"""A law as another library's object. Each module imports its library, and has ``adapt(law)``."""
