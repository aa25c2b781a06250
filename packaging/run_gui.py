"""The entry point of the bundled `earmark-gui`."""

import multiprocessing
import os

from forensic_gui.launch import main

multiprocessing.freeze_support()  # a worker process stays in this call

# PyInstaller points these at the bundle, where a PDF viewer that Earmark starts would find incompatible libraries.
# This process needs none of them: the dynamic loader has read its path, and Qt has an embedded qt.conf.
for name in ("LD_LIBRARY_PATH", "QT_PLUGIN_PATH", "QML2_IMPORT_PATH"):
    os.environ.pop(name, None)
if original_path := os.environ.get("LD_LIBRARY_PATH_ORIG"):
    os.environ["LD_LIBRARY_PATH"] = original_path

main()
