"""People's names: any script, one spelling."""

import unicodedata

from faceocc_stream.errors import FaceoccError

MAX_NAME_LENGTH = 200
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufeff"))
"""Marks that come along with pasted text. The joiners stay, because Persian and Indic spelling needs them."""


def clean_name(text: str) -> str:
    """The name with composed accents, single spaces and no invisible marks."""
    name = unicodedata.normalize("NFC", " ".join(text.translate(_INVISIBLE).split()))
    if not name:
        raise FaceoccError("a name cannot be empty")
    if len(name) > MAX_NAME_LENGTH:
        raise FaceoccError(f"a name can have at most {MAX_NAME_LENGTH} characters")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise FaceoccError(f"the name {name!a} has control characters, or bytes that are not UTF-8")
    return name
