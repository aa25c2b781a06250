"""Light and dark themes, and icons whose color follows the theme."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from string import Template

import qtawesome
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication, QMainWindow

from forensic_gui.state.settings import read_setting, write_setting
from forensic_resources import RESOURCE_DIRECTORY

THEME_NAMES = ("System", "Light", "Dark")


@dataclass(frozen=True)
class ThemeColors:
    """A theme's colors, by role."""

    window: str
    surface: str
    stripe: str
    border: str
    foreground: str
    muted: str
    faint: str
    accent: str
    on_accent: str
    highlight: str  # background of selected items
    warning: str
    warning_background: str
    danger: str
    danger_background: str
    classes: tuple[str, ...]  # based on Okabe and Ito's color-blind-safe palette


LIGHT = ThemeColors(
    window="#f1f3f6",
    surface="#ffffff",
    stripe="#f7f8fa",
    border="#d5dae1",
    foreground="#1c2430",
    muted="#586374",
    faint="#a3abb8",
    accent="#1763a6",
    on_accent="#ffffff",
    highlight="#dbe9f8",
    warning="#8a5a00",
    warning_background="#fdf3d8",
    danger="#b03a1a",
    danger_background="#fce8e1",
    classes=("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b5a800", "#5d5d66"),
)
DARK = ThemeColors(
    window="#171a1f",
    surface="#21252c",
    stripe="#262b33",
    border="#39404b",
    foreground="#e4e8ee",
    muted="#9ea8b7",
    faint="#636c7a",
    accent="#64aef0",
    on_accent="#0c1a28",
    highlight="#263f59",
    warning="#f0c265",
    warning_background="#3b3220",
    danger="#f59a7d",
    danger_background="#43291f",
    classes=("#3d8fe0", "#e69f00", "#14b88a", "#dd8ab8", "#9bd8f7", "#ee6f2a", "#f0e442", "#b4b4bd"),
)

_PALETTE_ROLES = {
    "window": ("Window",),
    "surface": ("Base", "Button", "ToolTipBase", "Light"),
    "stripe": ("AlternateBase", "Midlight"),
    "border": ("Mid", "Dark"),
    "foreground": ("WindowText", "Text", "ButtonText", "ToolTipText", "HighlightedText"),
    "muted": ("PlaceholderText",),
    "accent": ("Accent", "Link"),
    "highlight": ("Highlight",),
}
_icon_colors: dict[str, QColor] = {}  # icons reference these, so mutating one recolors them
_current_colors = LIGHT


def get_colors() -> ThemeColors:
    """Return the current theme's colors."""
    return _current_colors


@contextmanager
def use_light_colors() -> Iterator[None]:
    """Use the light theme's colors within the block, for exported figures."""
    global _current_colors
    previous_colors = _current_colors
    _current_colors = LIGHT
    try:
        yield
    finally:
        _current_colors = previous_colors


def set_theme(theme_name: str) -> None:
    """Save and apply `theme_name`, one of `THEME_NAMES`."""
    write_setting("theme", theme_name)
    apply_theme()


def apply_theme() -> None:
    """Apply the saved theme, or the system's, to the application."""
    global _current_colors
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    system_is_dark = app.styleHints().colorScheme() == Qt.ColorScheme.Dark
    _current_colors = {"Light": LIGHT, "Dark": DARK}.get(read_setting("theme"), DARK if system_is_dark else LIGHT)
    palette = QPalette(QColor(_current_colors.surface), QColor(_current_colors.window))
    for color_role, roles in _PALETTE_ROLES.items():
        for role in roles:
            palette.setColor(QPalette.ColorRole[role], QColor(getattr(_current_colors, color_role)))
    for role in _PALETTE_ROLES["foreground"]:
        palette.setColor(QPalette.ColorGroup.Disabled, QPalette.ColorRole[role], QColor(_current_colors.faint))
    for color_role, color in _icon_colors.items():
        color.setRgba(QColor(getattr(_current_colors, color_role)).rgba())
    app.setPalette(palette)
    for widget in app.topLevelWidgets():
        if isinstance(widget, QMainWindow):
            widget.setStyleSheet(build_style_sheet())


def build_style_sheet() -> str:
    """Return the main window's style sheet.

    It is not set on the application, since Qt would then restyle a tree of widgets each time that it gets a parent.
    """
    style = Template(Path(__file__).with_name("style.qss").read_text(encoding="utf-8"))
    sizes = {
        name: f"{QApplication.font().pointSizeF() * scale:.1f}pt" for name, scale in (("large", 1.3), ("huge", 2.4))
    }
    icons = (RESOURCE_DIRECTORY / "icons").as_posix()
    return style.substitute(asdict(_current_colors), icons=icons, **sizes)


@cache
def get_icon(name: str, color_role: str = "muted") -> QIcon:
    """Return the Material Design icon `name` in the theme color `color_role`."""
    color, disabled_color = (
        _icon_colors.setdefault(key, QColor(getattr(_current_colors, key))) for key in (color_role, "faint")
    )
    result: QIcon = qtawesome.icon(f"mdi6.{name}", color=color, color_disabled=disabled_color)
    return result


def get_logo() -> QIcon:
    """Return the application icon."""
    return QIcon(str(RESOURCE_DIRECTORY / "icons" / "earmark.svg"))


def get_heat_color(intensity: float) -> QColor:
    """Return a heat map color, interpolated from the surface color at 0 to the accent color at 1."""
    low = QColor(_current_colors.surface)
    high = QColor(_current_colors.accent)
    channels = (low.red(), high.red()), (low.green(), high.green()), (low.blue(), high.blue())
    red, green, blue = (round(start + intensity * (end - start)) for start, end in channels)
    return QColor(red, green, blue)


def get_heat_text_color(intensity: float) -> QColor:
    """Return a text color that is legible on `get_heat_color(intensity)`."""
    return QColor(_current_colors.on_accent if intensity > 0.65 else _current_colors.foreground)
