import keras
import numpy as np
import pytest

import crackkeras
from crackkeras.data.rendering.scenes import render_set
from crackkeras.layers.depthcrack import VolumeConv, tri_input_attention
from crackkeras.training.losses import CrackLoss


def test_it_has_the_shapes_of_tables_1_to_3_and_the_papers_size():
    model = crackkeras.depthcracknet(size=256)

    def shapes(name, levels):
        return [model.get_layer(name.format(level)).output.shape[2:] for level in range(1, levels + 1)]

    encoder = [(128, 16), (64, 32), (32, 64), (16, 128), (8, 256)]
    assert shapes("encoder{}.block2.conv2", 5) == encoder
    assert shapes("sde{}.fold", 4) == encoder[:4]
    kernels = [model.get_layer(f"sde{level}.conv").kernel.shape for level in range(1, 5)]
    assert kernels == [(3, 3, 3, 1, filters) for filters in (8, 4, 2, 1)]
    assert shapes("decoder{}.up", 5) == [*encoder[3::-1], (256, 8)]
    assert shapes("decoder{}.fuse", 4) == encoder[3::-1]
    assert (model.input_shape, model.output_shape) == ((None, 256, 256, 1), (None, 256, 256, 2))
    assert model.count_params() == 5_615_142


@pytest.mark.parametrize(
    ("switches", "weights"),
    [
        ({"sde": False}, 4_546_562),
        ({"sde": False, "tmsa": False}, 3_846_402),
        ({"sde": False, "tmsa": False, "dce": False}, 2_273_474),
        ({"dsc": True}, 5_641_182),
    ],
)
def test_switches_give_the_rows_of_the_ablation(switches, weights):
    model = crackkeras.depthcracknet(**switches)
    assert (model.count_params(), model.output_shape) == (weights, (None, None, None, 2))


def test_it_takes_the_colour_batches_of_to_tf_as_grey(tmp_path):
    model = crackkeras.depthcracknet(dce=False, tmsa=False, sde=False)
    split = crackkeras.load_dataset(render_set(tmp_path, 2, shape=(32, 32))).train
    colour, grey = (split.to_tf(size=32, batch_size=2, augment=False, **how) for how in ({}, {"channels": 1}))
    ((photos, _),), ((levels, _),) = colour, grey
    np.testing.assert_allclose(model.get_layer("grey")(photos), levels, atol=0.51)
    model.compile("sgd", CrackLoss())
    assert np.isfinite(model.fit(colour, shuffle=False, verbose=0).history["loss"]).all()


@pytest.mark.parametrize("depth", [4, 16])
def test_the_volume_convolution_is_kerass_own(depth):
    volume = np.random.default_rng(0).normal(size=(2, 5, 6, depth, 1)).astype(np.float32)
    plain, ours = keras.layers.Conv3D(3, 3, (1, 1, 2), "same", bias_initializer="ones"), VolumeConv(3)
    expected = plain(volume)
    ours.build(volume.shape)
    ours.set_weights(plain.get_weights())
    np.testing.assert_allclose(ours(volume), expected, atol=1e-5)


def test_every_filter_of_the_sde_starts_alive():
    keras.utils.set_random_seed(0)
    model = crackkeras.depthcracknet()
    assert all(
        model.get_layer(f"sde{level}.conv").kernel.numpy().sum((0, 1, 2)).min() > 0 for level in range(1, 5)
    )


def test_attention_is_the_mean_of_four_heads_that_each_scale_the_map():
    joined = keras.Input((4, 5, 6))
    model = keras.Model(joined, tri_input_attention(joined, name="tmsa"))
    x = np.random.default_rng(0).normal(size=(1, 4, 5, 6)).astype(np.float32)
    pooled = x.mean((1, 2)) + x.max((1, 2))
    heads = []
    for head in range(1, 5):
        hidden, gate = (
            model.get_layer(f"tmsa.head{head}.{part}").kernel.numpy() for part in ("hidden", "gate")
        )
        heads.append(x / (1 + np.exp(-np.maximum(pooled @ hidden, 0) @ gate)))
    np.testing.assert_allclose(model(x), np.mean(heads, axis=0), atol=1e-5)


def test_a_size_that_the_strides_do_not_divide_is_refused():
    with pytest.raises(crackkeras.InputError, match="multiple of 32, not 300: try 288"):
        crackkeras.depthcracknet(size=300)
