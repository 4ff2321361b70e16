"""Has mkdocstrings show what ``help`` does, since samplers get their shared options at import."""

import inspect

import griffe

import aapi_random as ar


def _update(entry, member):
    # It shows a doctest as code only under the plural.
    entry.docstring.value = inspect.getdoc(member).replace("\nExample:\n", "\nExamples:\n")
    if entry.is_function:
        entry.returns, entry.overloads = None, None
        entry.parameters = griffe.Parameters(
            *map(_parameter, inspect.signature(member).parameters.values())
        )
    for name, inner in entry.all_members.items() if entry.is_class else ():
        if inner.is_function and inner.docstring and not name.startswith("_"):
            _update(inner.final_target if inner.is_alias else inner, getattr(member, name))


def _parameter(given):
    kind = griffe.ParameterKind[given.kind.name.lower()]
    default = None if given.default is given.empty else repr(given.default)
    return griffe.Parameter(given.name, kind=kind, default=default)


class ImportedDocstrings(griffe.Extension):
    def on_package(self, *, pkg, **_):
        for page, module in (pkg, ar), (pkg["stats"], ar.stats), (pkg["plugin"], ar.plugin):
            for name in module.__all__:
                entry = page[name]
                if callable(member := getattr(module, name)) and not entry.is_attribute:
                    _update(entry.final_target if entry.is_alias else entry, member)
