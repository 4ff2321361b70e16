from importlib import import_module


def __getattr__(name):
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(import_module(f"{__package__}.derived_methods"), name)
