"""The bundled fonts, and backslash escapes for the characters that an output format cannot represent."""

import unicodedata
from functools import cache

lazy from matplotlib.ft2font import FT2Font

from forensic_resources import RESOURCE_DIRECTORY

FONT_DIRECTORY = RESOURCE_DIRECTORY / "fonts"
FONT_PATHS = frozendict(  # by family, in fallback order
    {
        "Noto Sans": FONT_DIRECTORY / "NotoSans-Regular.ttf",
        "Noto Sans Arabic": FONT_DIRECTORY / "NotoSansArabic-Regular.ttf",
        "Noto Sans Hebrew": FONT_DIRECTORY / "NotoSansHebrew-Regular.ttf",
        "Noto Sans Thai": FONT_DIRECTORY / "NotoSansThai-Regular.ttf",
        "Noto Sans Devanagari": FONT_DIRECTORY / "NotoSansDevanagari-Regular.ttf",
        "WenQuanYi Micro Hei": FONT_DIRECTORY / "WenQuanYiMicroHei.ttf",
    }
)

_JOINERS = "\u200c\u200d"  # ZWNJ and ZWJ are not printable, but Persian and Devanagari spelling needs them


def escape_unprintable(text: str) -> str:
    """Escape control characters, bidirectional overrides and lone surrogates. Line breaks are kept."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() or char in f"\n{_JOINERS}" or unicodedata.category(char) == "Zs" else _escape(char)
        for char in text.replace("\r\n", "\n")
    )


def escape_for_fonts(text: str) -> str:
    """Apply `escape_unprintable`, and escape characters without a glyph, which would abort a PDF/A export."""
    text = unicodedata.normalize("NFC", escape_unprintable(text))
    if text.isascii():
        return text
    output: list[str] = []
    families: frozenset[str] = frozenset()
    for char in text:
        # A combining character must be in the same font as its base character.
        is_combining = char in _JOINERS or unicodedata.category(char).startswith("M")
        families = families & _find_families(char) if is_combining else _find_families(char)
        output.append(char if families or char == "\n" else _escape(char))
    return "".join(output)


def _escape(char: str) -> str:
    return ascii(char)[1:-1]


@cache
def _find_families(char: str) -> frozenset[str]:
    """Return the bundled font families that have a glyph for `char`."""
    return frozenset(family for family, font in _load_fonts().items() if font.get_char_index(ord(char)))


@cache
def _load_fonts() -> dict[str, FT2Font]:
    return {family: FT2Font(str(path)) for family, path in FONT_PATHS.items()}
