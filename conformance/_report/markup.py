"""HTML and SVG elements, in which every string is text unless it is itself an element."""

from html import escape


class Markup(str):
    """Finished markup, which is not escaped again."""


def element(name: str, /, *children: object, **attributes: object) -> Markup:
    """In an attribute's name, ``_`` stands for ``-`` and is dropped at the end."""
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
    )
    inner = "".join(
        child if isinstance(child, Markup) else escape(str(child)) for child in children
    )
    return Markup(f"<{name}{listed}>{inner}</{name}>")
