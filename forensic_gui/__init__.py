"""The Earmark window."""
