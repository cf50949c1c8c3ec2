import pytest

from crackkeras.errors import InputError
from crackkeras.models import resnet, swin
from crackkeras.models.registry import build


@pytest.mark.parametrize(
    ("encoder", "skips"), [("resnet34", 4), ("resnet50", 4), ("mobilenetv3", 4), ("swin_tiny", 3)]
)
def test_it_joins_every_map_of_any_encoder(encoder, skips, monkeypatch):
    monkeypatch.setattr(resnet, "_STAGES", ((8, 1), (16, 1), (24, 1), (32, 1)))
    monkeypatch.setitem(swin.VARIANTS, "swin_tiny", (32, (1, 1, 1, 1), None))
    model = build("unet", {"encoder": encoder}, size=64, pretrained=False)
    assert model.output_shape == (None, 64, 64, 1)
    assert sum(layer.name.endswith(".join") for layer in model.layers) == skips


def test_an_unknown_encoder_is_refused_with_the_choices():
    with pytest.raises(InputError, match="choose from resnet34, resnet50, mobilenetv3, swin_base"):
        build("unet", {"encoder": "vgg"}, size=64, pretrained=False)
