"""An MkDocs hook that fills docs/api.md from the installed package's signatures and docstrings."""

import inspect
import re

import aapi_random as ar


def entry(name, member, level):
    signature = ""
    if callable(member) and not getattr(member, "_is_protocol", False):
        parameters = inspect.signature(member).parameters.values()
        bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
        signature = f"`{name}{inspect.Signature(bare)}`\n\n"
    # The items under "Args:" and "Attributes:" become a list.
    text = re.sub(r"^    (\w+):", r"\n- `\1`:", inspect.getdoc(member) or "", flags=re.M)
    return f"{'#' * level} {name}\n\n{signature}{text}\n\n"


def section(title, owner, names):
    return f"## {title}\n\n" + "".join(entry(name, getattr(owner, name), 3) for name in names)


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri != "api.md":
        return markdown
    samplers = [name for name in ar.operations() if hasattr(ar.Generator, name)]
    others = [n for n in ar.__all__ if n not in samplers and callable(getattr(ar, n))]
    methods = [name for name in dir(ar.stats.Poisson) if re.match(r"(log)?p[dm]f", name)]
    classes = [name for name in ar.plugin.__all__ if inspect.isclass(getattr(ar.plugin, name))]
    sections = [
        section("Generators, keys, logsumexp and settings", ar, others),
        section("Members of Generator", ar.Generator, ["spawn", "state", "to"]),
        section("Samplers", ar, samplers),
        section("aapi_random.stats", ar.stats, ar.stats.__all__),
        section("Methods of a distribution", ar.stats.Poisson, methods),
        section("aapi_random.plugin", ar.plugin, classes),
    ]
    return "\n".join([markdown, *sections])
