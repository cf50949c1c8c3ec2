"""A run's folder: its records, its one writer, and resuming."""
