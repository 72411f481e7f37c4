"""Small networks with random weights, of kinds that the profiles were not written from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import timm
import torch
import torchvision
import transformers
from torch import Tensor, nn
from torch.nn import functional

Inputs = dict[str, Tensor]
Forward = Callable[..., Tensor | tuple[Tensor, ...]]


class Network(nn.Module):  # type: ignore[misc,unused-ignore]
    """A function of some layers, with example inputs."""

    def __init__(self, inputs: Inputs, run: Forward, *layers: nn.Module) -> None:
        super().__init__()
        self.inputs, self.run, self.layers = inputs, run, nn.ModuleList(layers)
        self.eval()
        with torch.no_grad():  # Exporters merge equal tensors and drop zeros, which trained weights never are.
            for parameter in self.parameters():
                parameter.add_(torch.randn_like(parameter) * 0.02)

    def forward(self, *values: Tensor) -> Tensor | tuple[Tensor, ...]:
        return self.run(*values)


def image(size: int = 64) -> Tensor:
    return torch.rand(1, 3, size, size)


def tokens() -> Inputs:
    return {"input_ids": torch.randint(3, 90, (1, 16)), "attention_mask": torch.ones(1, 16, dtype=torch.int64)}


def from_timm(name: str, size: int = 64, **options: object) -> Network:
    model = timm.create_model(name, num_classes=10, **options)
    return Network({"image": image(size)}, model, model)


def from_transformers(kind: str, inputs: Inputs, **options: Any) -> Network:
    config = transformers.AutoConfig.for_model(kind, **options)
    config.use_cache = False
    model = transformers.AutoModel.from_config(config, attn_implementation="eager")
    return Network(inputs, lambda *values: model(**dict(zip(inputs, values, strict=True)))[0], model)


def transformer(kind: str, inputs: Inputs | None = None, **options: Any) -> Network:
    small = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 128}
    return from_transformers(kind, inputs or tokens(), vocab_size=100, pad_token_id=0, **small, **options)


def shufflenet() -> Network:
    model = torchvision.models.ShuffleNetV2([2, 2, 2], [24, 48, 96, 192, 256], num_classes=10)
    return Network({"image": image()}, model, model)


def mask_rcnn() -> Network:
    detection = torchvision.models.detection
    backbone = nn.Sequential(nn.Conv2d(3, 16, 7, 4, 3), nn.ReLU(), nn.Conv2d(16, 16, 3, 2, 1))
    backbone.out_channels = 16
    anchors = detection.anchor_utils.AnchorGenerator(((16, 32),), ((0.5, 1.0, 2.0),))
    model = detection.MaskRCNN(backbone, 3, 64, 64, rpn_anchor_generator=anchors, rpn_post_nms_top_n_test=8)
    return Network({"image": image()[0]}, lambda x: tuple(model([x])[0].values()), model)


def diffusion_unet() -> Network:
    time, norm = nn.Sequential(nn.Linear(32, 32), nn.SiLU()), nn.GroupNorm(8, 32)
    stem, down, head = nn.Conv2d(4, 32, 3, 1, 1), nn.Conv2d(32, 32, 3, 2), nn.Conv2d(64, 4, 3, 1, 1)
    attention, gate = nn.MultiheadAttention(32, 4, batch_first=True), nn.Linear(32, 64)

    def run(latent: Tensor, step: Tensor, text: Tensor) -> Tensor:
        angles = step[:, None].float() * torch.exp(-torch.arange(16) / 2)
        skip = stem(latent) + time(torch.cat([angles.sin(), angles.cos()], -1))[:, :, None, None]
        x = down(functional.pad(functional.silu(norm(skip)), (0, 1, 0, 1))).flatten(2).transpose(1, 2)
        value, opening = gate(attention(x, text, text, need_weights=False)[0]).chunk(2, -1)
        x = (value * functional.gelu(opening)).transpose(1, 2).unflatten(2, (8, 8))
        return head(torch.cat([functional.interpolate(x, scale_factor=2.0), skip], 1))

    inputs = {"latent": torch.randn(1, 4, 16, 16), "step": torch.tensor([7]), "text": torch.randn(1, 6, 32)}
    return Network(inputs, run, time, norm, stem, down, head, attention, gate)


def optical_flow() -> Network:
    encode, update = nn.Sequential(nn.Conv2d(3, 16, 7, 4, 3), nn.PReLU(16)), nn.Conv2d(32, 2 + 36, 3, 1, 1)

    def run(first: Tensor, second: Tensor) -> Tensor:
        a, b = functional.normalize(encode(first)), functional.normalize(encode(second))
        axis = torch.linspace(-1, 1, 16)
        grid = torch.stack(torch.meshgrid(axis, axis, indexing="xy"), -1)[None]
        for _ in range(2):
            warped = functional.grid_sample(b, grid, padding_mode="border", align_corners=True)
            flow, mask = update(torch.cat([a, warped], 1)).split([2, 36], 1)
            grid = (grid + flow.permute(0, 2, 3, 1).tanh()).clamp(-1, 1)
        patches = functional.unfold(flow, 3, padding=1).view(1, 2, 9, 1, 16, 16)
        return functional.pixel_shuffle((patches * mask.view(1, 1, 9, 4, 16, 16).softmax(2)).sum(2).flatten(1, 2), 2)

    return Network({"first": image(), "second": image()}, run, encode, update)


def denoiser() -> Network:
    encode = nn.Sequential(nn.Conv1d(1, 32, 16, 8), nn.ELU(), nn.Conv1d(32, 64, 3, 1, 2, 2), nn.GLU(1))
    memory, decode = nn.GRU(32, 16, 2, batch_first=True, bidirectional=True), nn.ConvTranspose1d(32, 1, 16, 8)

    def run(audio: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        scale = audio.std(-1, keepdim=True) + 1e-3
        x = encode(audio / scale)
        mask, state = memory(x.transpose(1, 2), state)
        return decode(x * functional.softplus(mask).transpose(1, 2)) * scale, state

    return Network({"audio": torch.randn(1, 1, 256), "state": torch.randn(4, 1, 16)}, run, encode, memory, decode)


def experts() -> Network:
    router, first, second = nn.Linear(32, 2), nn.Linear(32, 32), nn.Linear(32, 32)

    def run(x: Tensor) -> Tensor:
        weights, chosen = router(x).softmax(-1).topk(1)
        mask, y = functional.one_hot(chosen[:, 0], 2), torch.zeros_like(x)
        for index, expert in enumerate((first, second)):
            rows = torch.where(mask[:, index])[0]
            y = y.index_put((rows,), functional.mish(expert(x[rows])) * weights[rows])
        return y.log_softmax(-1)

    return Network({"x": torch.randn(16, 32)}, run, router, first, second)


def vector_quantizer() -> Network:
    encode = nn.Sequential(nn.PixelUnshuffle(2), nn.ReplicationPad2d(1), nn.Conv2d(12, 16, 3, 2), nn.SELU())
    decode = nn.Sequential(nn.ConvTranspose2d(16, 8, 3, 2, 1, 1), nn.Hardtanh(), nn.Upsample(None, 2, "bicubic"))
    codes = nn.Embedding(32, 16)

    def run(x: Tensor) -> tuple[Tensor, Tensor]:
        z = encode(x).permute(0, 2, 3, 1)
        distances = (z**2).sum(-1, True) - 2 * torch.einsum("bhwc,kc->bhwk", z, codes.weight)
        nearest = (distances + (codes.weight**2).sum(1)).argmin(-1)
        return decode(codes(nearest).permute(0, 3, 1, 2)), nearest

    return Network({"image": image(32)}, run, encode, decode, codes)


def radiance_field() -> Network:
    field = nn.Sequential(nn.Linear(24, 32), nn.Softsign(), nn.Linear(32, 4))

    def run(origins: Tensor, directions: Tensor, depths: Tensor) -> tuple[Tensor, Tensor]:
        depths = depths.sort(-1)[0]
        points = origins[:, None] + depths[..., None] * (directions / directions.norm(dim=-1, keepdim=True))[:, None]
        angles = (points[..., None] % 2 * 2.0 ** torch.arange(4)).flatten(2)
        samples = field(torch.cat([angles.sin(), angles.cos()], -1))
        opacity = 1 - torch.exp(-samples[..., 3].relu())
        weights = opacity * torch.log1p(-opacity.clamp(max=0.99)).cumsum(-1).exp()
        bearing = torch.atan2(directions[:, 0], directions[:, 1])
        return (weights[..., None] * samples[..., :3].sigmoid()).sum(1), bearing

    inputs = {"origins": torch.randn(8, 3), "directions": torch.randn(8, 3), "depths": torch.rand(8, 12)}
    return Network(inputs, run, field)


def volume_unet() -> Network:
    encode = nn.Sequential(nn.Conv3d(1, 8, 3, 1, 1), nn.InstanceNorm3d(8, affine=True), nn.LeakyReLU())
    lower = nn.Sequential(nn.AvgPool3d(2), nn.Conv3d(8, 8, 3, 1, 1), nn.PReLU())
    up, head = nn.ConvTranspose3d(8, 8, 2, 2), nn.Conv3d(16, 3, 1)

    def run(volume: Tensor) -> Tensor:
        skip = encode(volume)
        low = lower(skip)
        gate = functional.interpolate(low, scale_factor=2.0, mode="trilinear").sigmoid()
        return head(torch.cat([up(low), skip * gate], 1)).softmax(1)

    return Network({"volume": torch.randn(1, 1, 8, 8, 8)}, run, encode, lower, up, head)


@dataclass(frozen=True)
class Export:
    """One way to write a network. Each variant is a further file, made from the export."""

    build: Callable[[], Network]
    opset: int
    dynamo: bool = False
    dynamic: bool = False
    variants: tuple[str, ...] = ()


def pixels() -> Inputs:
    return {"pixel_values": image()}


def speech() -> Inputs:
    return {"input_values": torch.randn(1, 2000)}


EXPORTS = {
    "shufflenet": Export(shufflenet, 11, variants=("qdq-u8u8", "qoperator")),
    "efficientnet": Export(lambda: from_timm("tf_efficientnetv2_b0"), 12, variants=("qnn-u16u8",)),
    "ghostnet": Export(lambda: from_timm("ghostnetv2_100"), 13, variants=("qdq-s8pc",)),
    "resnest": Export(lambda: from_timm("resnest14d", base_width=16), 13, dynamic=True),
    "mobilevit": Export(lambda: from_timm("mobilevit_xxs"), 17, variants=("fp16",)),
    "levit": Export(lambda: from_timm("levit_128s", img_size=64, depth=(1, 1, 1)), 14, variants=("qdq-u8u8",)),
    "edgenext": Export(lambda: from_timm("edgenext_xx_small"), 18),
    "poolformer": Export(lambda: from_timm("poolformerv2_s12"), 21, dynamo=True),
    "gmlp": Export(lambda: from_timm("gmlp_ti16_224", img_size=64), 20, variants=("qnn-u8u8",)),
    "diffusion-unet": Export(diffusion_unet, 17, variants=("fp16", "qnn-u16u8")),
    "optical-flow": Export(optical_flow, 16, variants=("qdq-u8u8",)),
    "denoiser": Export(denoiser, 14, variants=("dynquant",)),
    "experts": Export(experts, 18, variants=("fp16",)),
    "vector-quantizer": Export(vector_quantizer, 13, variants=("qdq-s16s8", "qnn-u8u8")),
    "radiance-field": Export(radiance_field, 15, variants=("fp16", "qnn-u16u8")),
    "volume-unet": Export(volume_unet, 19, variants=("qdq-s8pc", "qnn-u16u8")),
    "mask-rcnn": Export(mask_rcnn, 11),
    "gpt2": Export(lambda: transformer("gpt2"), 18, dynamo=True, variants=("qnn-u16u8",)),
    "gemma2": Export(lambda: transformer("gemma2", head_dim=16, num_key_value_heads=2), 23, dynamo=True),
    "deberta": Export(
        lambda: transformer("deberta-v2", relative_attention=True, position_buckets=8, pos_att_type=["p2c", "c2p"]),
        14,
        variants=("dynquant",),
    ),
    "bloom": Export(lambda: transformer("bloom"), 18, dynamo=True),
    "convbert": Export(lambda: transformer("convbert", embedding_size=64), 17, dynamic=True),
    "mpnet": Export(lambda: transformer("mpnet"), 14, variants=("fp16", "qdq-u8u8")),
    "wav2vec2": Export(lambda: transformer("wav2vec2", speech(), conv_dim=(32,) * 7), 14, variants=("qnn-u16u8",)),
    "conformer": Export(lambda: transformer("wav2vec2-conformer", speech(), conv_dim=(32,) * 7), 17),
    "dinov2": Export(lambda: transformer("dinov2", pixels(), image_size=96, patch_size=16), 19),
    "segformer": Export(lambda: from_transformers("segformer", pixels(), depths=(1, 1, 1, 1)), 22, dynamo=True),
}
