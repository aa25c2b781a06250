"""The entry point of the bundled `earmark`."""

import multiprocessing

from forensic_core.cli import main

multiprocessing.freeze_support()  # a worker process stays in this call
main()
