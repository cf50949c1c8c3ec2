"""Label formats, and folders of labelled photos."""
