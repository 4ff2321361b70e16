"""A file for each law, with its class and its samplers. _registry.py finds them here."""
