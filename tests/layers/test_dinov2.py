import keras
import numpy as np
import pytest

from crackkeras.layers import dinov2


def corrected(layer):
    for variable in layer.corrections.values():
        variable.assign(np.random.default_rng(0).normal(0, 0.1, variable.shape))
    return layer


def test_corrections_act_as_if_added_to_the_last_blocks_matrices():
    photo = np.random.default_rng(0).normal(size=(1, 32, 48, 3)).astype(np.float32)
    tuned, plain = dinov2.Dinov2(64, (1, 2), tuned=1), dinov2.Dinov2(64, (1, 2))
    before, after = np.asarray(tuned(photo)), np.asarray(corrected(tuned)(photo))
    for name, array in tuned.kernels().items():
        plain.arrays[name].assign(array)
    np.testing.assert_allclose(after, plain(photo), atol=1e-4)
    np.testing.assert_array_equal(after[..., :64], before[..., :64])
    assert np.abs(after - before).max() > 0.01
    assert len(tuned.trainable_weights) == len(tuned.corrections) and not plain.trainable_weights


@pytest.mark.parametrize("tuned", [0, 1])
@pytest.mark.parametrize("published", [True, False])
def test_a_saved_model_leaves_out_only_the_published_weights(published, tuned, tmp_path, monkeypatch):
    layer, photo = corrected(dinov2.Dinov2(64, (1,), tuned)), keras.Input((32, 32, 3))
    model, fetched = keras.Model(photo, layer(photo)), []
    arrays = {name: variable.numpy() for name, variable in layer.arrays.items()}
    monkeypatch.setattr(dinov2, "_PUBLISHED", {1: layer.digest()})
    monkeypatch.setattr(dinov2, "read_checkpoint", fetched.append)
    monkeypatch.setattr(dinov2, "_merged", lambda *_: arrays)
    if not published:
        layer.arrays["0.fc2"].assign(arrays["0.fc2"] + 1e-3)
    corrections = sum(variable.numpy().size for variable in layer.corrections.values())
    model.save(path := tmp_path / "model.keras")
    assert (path.stat().st_size - 4 * corrections < 4 * model.count_params() / 10) == published
    for loaded, saved in zip(keras.saving.load_model(path).get_weights(), model.get_weights(), strict=True):
        np.testing.assert_array_equal(loaded, saved)
    assert fetched == [dinov2.REPOSITORY] * published
