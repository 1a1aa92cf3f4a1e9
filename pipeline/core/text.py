"""Comparing words as people type them."""

import re
import unicodedata


def plain(text: str) -> str:
    """Return `text` without case, spaces or punctuation, except a closing sign, as in GON+."""
    text = re.sub("[\u2212\u2013]", "-", unicodedata.normalize("NFKC", text).strip().casefold())
    text = re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)
    if re.fullmatch(r"-?\d+([.,]\d+)?", text):
        return text
    return re.sub(r"[^\w+?-]|_|-(?=.)", "", text)
