"""Record what timm's and transformers' encoders make of seeded noise, for compare.py.

Needs torch, timm and transformers, and not crackkeras. Everything is computed in float64.
"""

import argparse
from pathlib import Path

import numpy as np
import timm
import torch
from transformers import SwinModel

# Swin was pretrained at 224. No stage of the second size is a whole number of windows.
SIZES = ((224, 224), (256, 320))


def swin_stages(variant: str, x: torch.Tensor) -> list[torch.Tensor]:
    # A SwinModel that has seen a map of one window never shifts again, so each size gets a new one.
    model = SwinModel.from_pretrained(f"microsoft/swin-{variant}-patch4-window7-224").double().eval()
    output = model.encoder(
        *model.embeddings(x), output_hidden_states=True, output_hidden_states_before_downsampling=True
    )
    return list(output.reshaped_hidden_states[1:])


def timm_stages(name: str, x: torch.Tensor, **options: object) -> list[torch.Tensor]:
    return timm.create_model(name, pretrained=True, features_only=True, **options).double().eval()(x)


def mobilenet_stages(x: torch.Tensor) -> list[torch.Tensor]:
    """The first five stages, with the last fed a pooled map as in HairlineNet."""
    model = timm.create_model("mobilenetv3_large_100.ra_in1k", pretrained=True).double().eval()
    stages = [model.bn1(model.conv_stem(x))]
    for blocks in model.blocks[:4]:
        stages.append(blocks(stages[-1]))
    return [*stages[1:], model.blocks[4](torch.nn.functional.avg_pool2d(stages[-1], 2))]


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the .npz file to write")
    out = parser.parse_args().out
    arrays = {}
    for height, width in SIZES:
        photo = np.random.default_rng(0).integers(0, 256, (1, height, width, 3))
        x = (photo / 255 - timm.data.IMAGENET_DEFAULT_MEAN) / timm.data.IMAGENET_DEFAULT_STD
        x = torch.from_numpy(x).permute(0, 3, 1, 2)
        encoders = {
            "swin_tiny": swin_stages("tiny", x),
            "swin_base": swin_stages("base", x),
            "resnet34": timm_stages("resnet34.a1_in1k", x),
            "resnet50": timm_stages("resnet50.a1_in1k", x, output_stride=16),
            "mobilenetv3": mobilenet_stages(x),
        }
        for name, stages in encoders.items():
            for stage, output in enumerate(stages, 1):
                arrays[f"{name} {height}x{width} {stage}"] = output.permute(0, 2, 3, 1).numpy()
    np.savez(out, **arrays)


if __name__ == "__main__":
    main()
