"""Drop what the publisher hid. Styles are not kept, so it would otherwise show."""

from crawler.formats.html.tags import Tag, skip_element


def without_hidden(tags: list[Tag]) -> list[Tag]:
    shown = []
    remaining = iter(tags)
    for tag in remaining:
        if tag.attributes and _is_hidden(tag):
            tag = skip_element(tag, remaining)
            tag.remove()  # The text after the element stays.
        shown.append(tag)
    return shown


def style_of(tag: Tag) -> dict[str, str]:
    """The declarations of its `style`, of which the last for each property counts."""
    if "style" not in tag.attributes:
        return {}
    style = "".join(tag.get("style").lower().split()).replace("!important", "")
    declarations = (declaration.partition(":") for declaration in style.split(";"))
    return {name: value for name, _, value in declarations}


def _is_hidden(tag: Tag) -> bool:
    if "hidden" in tag.attributes and tag.get("hidden").lower() != "until-found":
        return True
    # KaTeX gives each formula as MathML, and again as spans that are a jumble without its style sheet.
    if "aria-hidden" in tag.attributes and "katex-html" in tag.get("class"):
        return True
    style = style_of(tag)
    if style.get("display") == "none" or style.get("visibility") in ("hidden", "collapse"):
        return True
    # How newsletters hide their preview text from mail programs that ignore `display`.
    return style.get("max-height") in ("0", "0px") and style.get("overflow") == "hidden"
