"""HTML in which text is escaped unless it was made here."""

from collections.abc import Iterable
from html import escape


class Markup(str):
    """Finished HTML."""


def tag(name: str, *children: str | Iterable[str], **attributes: object) -> Markup:
    """In an attribute's name, a trailing _ is dropped and any other stands for -."""
    pairs = ""
    for key, value in attributes.items():
        text = f"{value:.1f}" if isinstance(value, float) else str(value)
        pairs += f' {key.rstrip("_").replace("_", "-")}="{escape(text)}"'
    parts = (part for child in children for part in ([child] if isinstance(child, str) else child))
    inside = "".join(part if isinstance(part, Markup) else escape(part) for part in parts)
    return Markup(f"<{name}{pairs}>{inside}</{name}>")


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"
