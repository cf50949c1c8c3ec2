"""Pretrained weights from Hugging Face, at pinned revisions, read without torch."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file

from crackkeras.errors import InputError

REVISIONS = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "microsoft/swin-base-patch4-window7-224": "20d6c26ef6455d36c0a78671d787c5da57513d4b",
    "microsoft/swin-tiny-patch4-window7-224": "d00d478bfaf1f417d34a1186673ad4b4be264c51",
    "timm/mobilenetv3_large_100.ra_in1k": "96f46a1c52932f27492dff66c72378eb99b443a7",
    "timm/resnet34.a1_in1k": "0e8757122c4c09b15fb9300c0fd09b3fe89e28bf",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
}
_FILE = "model.safetensors"


def checkpoint_path(repository: str) -> Path:
    """The pinned file of one of `REVISIONS`, downloaded on first use into Hugging Face's cache."""
    from huggingface_hub import hf_hub_download

    revision = REVISIONS[repository]
    try:
        return Path(hf_hub_download(repository, _FILE, revision=revision))
    except OSError as error:
        raise InputError(
            f"cannot download https://huggingface.co/{repository}/resolve/{revision}/{_FILE}: "
            "fetch it on a connected machine and give its path as weights"
        ) from error


def read_checkpoint(repository: str, weights: str | Path = "imagenet") -> dict[str, NDArray[np.float32]]:
    """A checkpoint's arrays in torch's layout, as float32, from the pinned file or from a local copy."""
    path = checkpoint_path(repository) if weights == "imagenet" else Path(weights)
    try:
        arrays = load_file(path)
    except (OSError, SafetensorError) as error:
        raise InputError(
            f'{path} is not a safetensors file: weights must be "imagenet", None or a copy of '
            f"{repository}'s {_FILE}"
        ) from error
    return {name: array.astype(np.float32, copy=False) for name, array in arrays.items()}
