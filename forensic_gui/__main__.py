"""`python -m forensic_gui`."""

from forensic_gui.launch import main

main(prog_name="earmark-gui")
