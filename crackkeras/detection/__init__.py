"""The one path from an opened input to its cracks."""
