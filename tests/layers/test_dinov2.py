import keras
import numpy as np
import pytest

from crackkeras.layers import dinov2


@pytest.mark.parametrize("published", [True, False])
def test_a_saved_model_leaves_out_only_the_published_weights(published, tmp_path, monkeypatch):
    layer, photo = dinov2.Dinov2(64, (1,)), keras.Input((32, 32, 3))
    model, fetched = keras.Model(photo, layer(photo)), []
    arrays = {name: variable.numpy() for name, variable in layer.arrays.items()}
    monkeypatch.setattr(dinov2, "_PUBLISHED", layer.digest())
    monkeypatch.setattr(dinov2, "read_checkpoint", fetched.append)
    monkeypatch.setattr(dinov2, "_merged", lambda *_: arrays)
    if not published:
        layer.arrays["0.fc2"].assign(arrays["0.fc2"] + 1e-3)
    model.save(path := tmp_path / "model.keras")
    assert (path.stat().st_size < 4 * model.count_params() / 10) == published
    for loaded, saved in zip(keras.saving.load_model(path).get_weights(), model.get_weights(), strict=True):
        np.testing.assert_array_equal(loaded, saved)
    assert fetched == [dinov2.REPOSITORY] * published
