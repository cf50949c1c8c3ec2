"""Starting Keras without the lines that TensorFlow prints before its log level applies."""

import os
import sys


def import_keras_quietly() -> None:
    """Import Keras. The lines come from C++, so only the file descriptor can hold them back."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # TensorFlow leaves oneDNN off on CPUs without AVX-512, where it still saves a fifth of a training step.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    sys.stderr.flush()
    with open(os.dup(2), "wb") as kept, open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        if os.environ["TF_CPP_MIN_LOG_LEVEL"] == "3":
            os.dup2(nowhere.fileno(), 2)
        try:
            import keras  # noqa: F401
        finally:
            os.dup2(kept.fileno(), 2)
