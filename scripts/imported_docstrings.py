"""Has mkdocstrings show what ``help`` does, since samplers get their shared options at import."""

import inspect
import re

import griffe

import aapi_random as ar


def _update(entry, member):
    # It shows a doctest as code only under the plural.
    entry.docstring.value = inspect.getdoc(member).replace("\nExample:\n", "\nExamples:\n")
    if entry.is_function:
        entry.returns, entry.overloads, entry.parameters = None, None, _parameters(member)
    elif entry.is_class and "\nArgs:" in entry.docstring.value:
        # The source lacks a constructor that is generated, as one is from a law's domains.
        entry.set_member("__init__", griffe.Function("__init__", parameters=_parameters(member)))
    for name, inner in entry.all_members.items() if entry.is_class else ():
        if inner.is_function and inner.docstring and not re.search("^_|_formula$", name):
            _update(inner.final_target if inner.is_alias else inner, getattr(member, name))


def _parameters(member):
    return griffe.Parameters(*map(_parameter, inspect.signature(member).parameters.values()))


def _parameter(given):
    kind = griffe.ParameterKind[given.kind.name.lower()]
    default = None if given.default is given.empty else repr(given.default)
    return griffe.Parameter(given.name, kind=kind, default=default)


class ImportedDocstrings(griffe.Extension):
    def on_package(self, *, pkg, **_):
        for module in ar, ar.plugin, ar.special, ar.stats:
            page = pkg.modules_collection[module.__name__]
            # Names that load at first use are in no list that could be read from the source.
            page.exports = list(module.__all__)
            for name in module.__all__:
                entry = page[name]
                if callable(member := getattr(module, name)) and not entry.is_attribute:
                    _update(entry.final_target if entry.is_alias else entry, member)
