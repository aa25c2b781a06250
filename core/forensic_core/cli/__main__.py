"""Runs the command line as `python -m forensic_core.cli`."""

from forensic_core.cli import main

main()
