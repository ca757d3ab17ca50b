"""Renders man pages, completions and schemas from the JSON that tables.c prints."""

from typing import Any

Table = dict[str, Any]


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:].rstrip('.')}."
