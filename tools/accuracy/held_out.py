"""A second set of small networks, for measuring the profiles that were corrected by those of architectures.py."""

from typing import Any

import torch
import torchvision
from architectures import (
    Export,
    Network,
    from_timm,
    from_transformers,
    image,
    pixels,
    speech,
    transformer,
)
from torch import Tensor, nn
from torch.nn import functional


def vision(model: nn.Module, size: int = 64) -> Network:
    return Network({"image": image(size)}, model, model)


def retina_heads() -> Network:
    stages = nn.ModuleList(nn.Sequential(nn.Conv2d(n, 16, 3, 2, 1), nn.Hardswish()) for n in (3, 16, 16))
    pyramid = torchvision.ops.FeaturePyramidNetwork([16, 16, 16], 16)
    head = nn.Sequential(nn.Conv2d(16, 16, 3, 1, 1), nn.GroupNorm(4, 16), nn.ReLU(), nn.Conv2d(16, 7, 3, 1, 1))

    def run(x: Tensor) -> tuple[Tensor, ...]:
        levels = {}
        for index, stage in enumerate(stages):
            levels[str(index)] = x = stage(x)
        rows = torch.cat([head(level).flatten(2) for level in pyramid(levels).values()], 2).transpose(1, 2)
        scores, labels = rows[..., 4:].sigmoid().max(-1)
        scores, best = scores.topk(20)
        return rows[..., :4].exp().gather(1, best[..., None].expand(-1, -1, 4)), scores, labels.gather(1, best)

    return Network({"image": image()}, run, stages, pyramid, head)


def dense_upscaler() -> Network:
    stem, tail = nn.Conv2d(3, 16, 3, 1, 1, padding_mode="reflect"), nn.Conv2d(16, 27, 3, 1, 1)
    grow = nn.ModuleList(nn.Conv2d(16 + 8 * n, 8 if n < 2 else 16, 3, 1, 1) for n in range(3))

    def run(x: Tensor) -> Tensor:
        features = [stem(x)]
        for layer in grow:
            features.append(functional.leaky_relu(layer(torch.cat(features, 1)), 0.2))
        detail = functional.pixel_shuffle(tail(features[-1] * 0.2 + features[0]), 3)
        return (detail + functional.interpolate(x, scale_factor=3.0, mode="bilinear")).clamp(0, 1)

    return Network({"image": image(32)}, run, stem, tail, grow)


def speaker_embedder() -> Network:
    frames = nn.Sequential(nn.Conv1d(20, 32, 5), nn.ReLU(), nn.BatchNorm1d(32), nn.Conv1d(32, 32, 3, dilation=3))
    attend, project = nn.Sequential(nn.Conv1d(32, 8, 1), nn.Tanh(), nn.Conv1d(8, 32, 1)), nn.Linear(64, 16)

    def run(mel: Tensor) -> Tensor:
        x = frames((mel + 1e-3).log10())
        weights = attend(x).softmax(2)
        mean = (x * weights).sum(2)
        spread = ((x**2 * weights).sum(2) - mean**2).clamp(min=1e-4).sqrt()
        return functional.normalize(project(torch.cat([mean, spread], 1)))

    return Network({"mel": torch.rand(1, 20, 50)}, run, frames, attend, project)


def voice_detector() -> Network:
    encode, cell, decide = nn.Conv1d(1, 32, 64, 32), nn.LSTM(16, 16), nn.Linear(16, 1)

    def run(audio: Tensor, hidden: Tensor, memory: Tensor) -> tuple[Tensor, ...]:
        real, imaginary = encode(functional.pad(audio, (32, 32), "reflect")).chunk(2, 1)
        x, (hidden, memory) = cell((real**2 + imaginary**2).sqrt().permute(2, 0, 1), (hidden, memory))
        return decide(x.relu()).sigmoid().mean(0), hidden, memory

    inputs = {"audio": torch.randn(1, 1, 256), "hidden": torch.randn(1, 1, 16), "memory": torch.randn(1, 1, 16)}
    return Network(inputs, run, encode, cell, decide)


def graph_attention() -> Network:
    project, score = nn.Linear(8, 16), nn.Linear(16, 2)

    def run(x: Tensor, adjacency: Tensor) -> Tensor:
        h = project(x)
        source, target = score(h).unbind(-1)
        edges = functional.leaky_relu(source[:, None] + target).masked_fill(adjacency < 0.5, -1e4)
        return functional.elu(edges.softmax(-1) @ h).amax(0)

    return Network({"x": torch.randn(12, 8), "adjacency": torch.rand(12, 12)}, run, project, score)


def stereo_matcher() -> Network:
    encode, match = nn.Conv2d(3, 8, 5, 4, 2), nn.Sequential(nn.Conv3d(8, 8, 3, 1, 1), nn.ReLU(), nn.Conv3d(8, 1, 1))

    def run(left: Tensor, right: Tensor) -> Tensor:
        a, b = encode(left), encode(right)
        volume = torch.stack([(a - b.roll(shift, 3)).abs() for shift in range(1, 5)], 2)
        disparity = (match(volume)[:, 0].neg().softmax(1) * torch.arange(4.0).view(1, 4, 1, 1)).sum(1, True)
        return functional.interpolate(disparity, scale_factor=4.0, mode="bilinear", align_corners=True)

    return Network({"left": image(32), "right": image(32)}, run, encode, match)


def forecaster() -> Network:
    seasonal, trend = nn.Linear(48, 12), nn.Linear(48, 12)

    def run(x: Tensor) -> Tensor:
        mean, spread = x.mean(2, True), x.var(2, keepdim=True).add(1e-5).rsqrt()
        x = (x - mean) * spread
        smooth = functional.avg_pool1d(functional.pad(x, (2, 2), "replicate"), 5, 1)
        return (seasonal((x - smooth).flip(2)) + trend(smooth)).cumsum(2) / spread + mean

    return Network({"series": torch.randn(1, 6, 48)}, run, seasonal, trend)


def grouped_queries(kind: str, **options: Any) -> Network:
    return transformer(kind, num_key_value_heads=2, **options)


def patches(kind: str) -> Network:
    return transformer(kind, pixels(), image_size=64, patch_size=16)


HELD_OUT = {
    "mnasnet": Export(lambda: vision(torchvision.models.mnasnet0_5(num_classes=10)), 11, variants=("qdq-u8u8",)),
    "lcnet": Export(lambda: from_timm("lcnet_035"), 14, dynamic=True),
    "repghost": Export(lambda: from_timm("repghostnet_050"), 13),
    "mobilenetv4": Export(lambda: from_timm("mobilenetv4_conv_small_035"), 21, dynamo=True, variants=("qnn-u8u8",)),
    "efficientvit": Export(lambda: from_timm("efficientvit_b0"), 17, variants=("fp16",)),
    "pvt": Export(lambda: from_timm("pvt_v2_b0"), 18),
    "pit": Export(lambda: from_timm("pit_ti_224", img_size=64), 19),
    "starnet": Export(lambda: from_timm("starnet_s050"), 12, variants=("qdq-s8pc",)),
    "beit": Export(lambda: patches("beit"), 16),
    "siglip": Export(lambda: patches("siglip_vision_model"), 23, dynamo=True),
    "cvt": Export(lambda: from_transformers("cvt", pixels(), depth=(1, 2, 3), embed_dim=(16, 48, 96)), 15),
    "albert": Export(lambda: transformer("albert"), 14, variants=("dynquant", "qnn-u16u8")),
    "roformer": Export(lambda: transformer("roformer"), 17, dynamic=True),
    "squeezebert": Export(lambda: transformer("squeezebert", embedding_size=64), 13, variants=("fp16",)),
    "qwen3": Export(lambda: grouped_queries("qwen3", head_dim=16), 18, dynamo=True),
    "phi": Export(lambda: grouped_queries("phi"), 23, dynamo=True),
    "opt": Export(lambda: transformer("opt", ffn_dim=128, word_embed_proj_dim=64), 20, dynamo=True),
    "wavlm": Export(lambda: transformer("wavlm", speech(), conv_dim=(32,) * 7), 16),
    "retina-heads": Export(retina_heads, 17, variants=("qnn-u16u8",)),
    "dense-upscaler": Export(dense_upscaler, 19, variants=("fp16", "qdq-u8u8")),
    "speaker-embedder": Export(speaker_embedder, 13, variants=("qoperator",)),
    "voice-detector": Export(voice_detector, 16, variants=("fp16",)),
    "graph-attention": Export(graph_attention, 18, dynamo=True),
    "stereo-matcher": Export(stereo_matcher, 15, variants=("qdq-s16s8",)),
    "forecaster": Export(forecaster, 20, variants=("qnn-u16u8",)),
}
