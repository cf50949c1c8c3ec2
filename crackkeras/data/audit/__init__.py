"""Checks of a labelled folder, and leaks between splits."""
