"""The networks' building blocks. Importing this registers our layers, so that Keras can load saved models."""

from crackkeras.layers import depthcrack, dinov2, grey, shuffle, swin

__all__ = ["depthcrack", "dinov2", "grey", "shuffle", "swin"]
