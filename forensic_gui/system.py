"""Checks of the display and the system libraries. They import no Qt, which aborts the process if either is missing."""

import ctypes
import os
import sys
from pathlib import Path

from platformdirs import user_data_path

# Shared library -> the Debian or Ubuntu package that provides it.
QT_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libfontconfig.so.1": "libfontconfig1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libxkbcommon.so.0": "libxkbcommon0",
}
X11_LIBRARIES = {
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}
AUDIO_LIBRARIES = {
    "libpulse.so.0": "libpulse0",
    "libva.so.2": "libva2",
    "libva-drm.so.2": "libva-drm2",
    "libXrandr.so.2": "libxrandr2",
    "libgssapi_krb5.so.2": "libgssapi-krb5-2",
}


def get_demo_directory() -> Path:
    """Return the directory of the current user's demo case."""
    return user_data_path("Earmark", appauthor=False) / "demo"


def get_install_command(libraries: dict[str, str]) -> str:
    """Return the command that installs those of `libraries` that are missing on Linux, or "" if none is."""
    missing = [package for name, package in libraries.items() if sys.platform == "linux" and not _load_library(name)]
    return f"sudo apt-get install {' '.join(missing)}" if missing else ""


def get_qt_platform() -> str:
    """Return the Qt platform plugin that would be used, or "" if there is no display."""
    requested = os.environ.get("QT_QPA_PLATFORM", "")
    if sys.platform != "linux" or requested not in ("", "xcb"):
        return requested or sys.platform
    if os.environ.get("WAYLAND_DISPLAY") and not requested:
        return "wayland"
    return "xcb" if os.environ.get("DISPLAY") and _can_connect_to_x_server() else ""


def _load_library(name: str) -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(name)
    except OSError:
        return None


def _can_connect_to_x_server() -> bool:
    if (xcb := _load_library("libxcb.so.1")) is None:
        return True  # unknown; the check of the libraries follows
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    has_error = xcb.xcb_connection_has_error(connection)
    xcb.xcb_disconnect(connection)
    return not has_error
