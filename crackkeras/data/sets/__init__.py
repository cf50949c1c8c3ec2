"""The public sets: their catalogue, downloads and splits."""
