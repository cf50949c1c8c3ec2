"""Find, measure and report cracks in pavement and concrete.

The public names load on first use, so that predicting never pays for importing Keras.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crackkeras.detection.detector import Detector as Detector
    from crackkeras.errors import InputError as InputError
    from crackkeras.evaluation.evaluate import evaluate as evaluate
    from crackkeras.models.carefulnet import carefulnet as carefulnet
    from crackkeras.models.depthcracknet import depthcracknet as depthcracknet
    from crackkeras.models.hairlinenet import hairlinenet as hairlinenet
    from crackkeras.models.loading import load_model as load_model
    from crackkeras.models.swin_denseaspp import swin_denseaspp as swin_denseaspp
    from crackkeras.reporting.survey import open_survey as open_survey
    from crackkeras.results.corrections import load_dataset as load_dataset
    from crackkeras.training.fit import train as train

_HOMES = {
    "Detector": "detection.detector",
    "InputError": "errors",
    "carefulnet": "models.carefulnet",
    "depthcracknet": "models.depthcracknet",
    "evaluate": "evaluation.evaluate",
    "hairlinenet": "models.hairlinenet",
    "load_dataset": "results.corrections",
    "load_model": "models.loading",
    "open_survey": "reporting.survey",
    "swin_denseaspp": "models.swin_denseaspp",
    "train": "training.fit",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'crackkeras' has no attribute {name!r}")
    return getattr(import_module(f"crackkeras.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
