"""The local page on which a person checks and corrects a run."""
