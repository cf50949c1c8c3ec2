import pytest

import crackkeras
from crackkeras.models import swin


@pytest.mark.slow
def test_the_default_is_swin_b_with_dense_aspp_and_squeeze_excite():
    model = crackkeras.swin_denseaspp(size=448, weights=None)
    # Microsoft's checkpoint has 86,743,224 weights without its classifier, 2,048 of them in its last norm.
    assert sum(layer.count_params() for layer in model.layers if layer.name.startswith("swin.")) == 86_741_176
    units = [model.get_layer(f"dense_aspp.rate{rate}.reduce") for rate in (3, 6, 12, 18, 24)]
    assert [unit.input.shape[1:] for unit in units] == [(14, 14, 1024 + 128 * n) for n in range(5)]
    assert model.get_layer("squeeze_excite.conv_reduce").filters == 1664 // 16
    assert model.get_layer("decoder.join").output.shape == (None, 112, 112, 512 + 48)
    assert model.get_layer("swin.encoder.layers.3.blocks.1.drop2").rate == pytest.approx(0.3)
    assert model.output_shape == (None, 448, 448, 2)


@pytest.mark.parametrize(
    ("switches", "parts"),
    [
        ({"encoder": "resnet50", "squeeze_excite": False}, {"layer4", "aspp"}),
        ({"squeeze_excite": False}, {"swin", "aspp"}),
        ({}, {"swin", "aspp", "squeeze_excite"}),
    ],
)
def test_switches_give_the_rows_of_the_ablation(switches, parts, monkeypatch):
    monkeypatch.setitem(swin.VARIANTS, "swin_base", (32, (1, 1, 1, 1), None))
    model = crackkeras.swin_denseaspp(size=64, weights=None, dense_aspp=False, **switches)
    present = {layer.name.split(".")[0] for layer in model.layers}
    assert present & {"layer4", "swin", "aspp", "dense_aspp", "squeeze_excite"} == parts
    assert model.output_shape == (None, 64, 64, 2)


def test_an_unknown_encoder_is_refused():
    with pytest.raises(crackkeras.InputError, match="swin_base, swin_tiny or resnet50, not 'vit'"):
        crackkeras.swin_denseaspp(encoder="vit")
