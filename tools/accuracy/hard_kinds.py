"""Small networks whose work depends on the data: detectors, mixtures of experts, speech synthesizers and loops."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import transformers
from architectures import Export, Inputs, Network, image, tokens, transformer
from torch import Tensor, nn
from torch._higher_order_ops.scan import scan
from torch.nn import functional
from torchvision import ops
from torchvision.models import detection
from torchvision.models.detection import faster_rcnn, keypoint_rcnn, mask_rcnn

WIDTH, CLASSES, SIDE = 16, 3, 64
LEVELS = ["0", "1"]


class Pyramid(nn.Module):  # type: ignore[misc,unused-ignore]
    """A backbone with features at two scales."""

    out_channels = WIDTH

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(nn.Conv2d(3, WIDTH, 7, 4, 3), nn.ReLU())
        self.coarse = nn.Sequential(nn.Conv2d(WIDTH, WIDTH, 3, 2, 1), nn.ReLU())
        self.merge = ops.FeaturePyramidNetwork([WIDTH, WIDTH], WIDTH)

    def forward(self, x: Tensor) -> Any:
        fine = self.fine(x)
        return self.merge(dict(zip(LEVELS, (fine, self.coarse(fine)), strict=True)))


def anchors() -> nn.Module:
    ratios = (0.5, 1.0, 2.0)
    return detection.anchor_utils.AnchorGenerator(((16,), (32,)), (ratios, ratios))


def detector(model: nn.Module) -> Network:
    return Network({"image": image(SIDE)[0]}, lambda x: tuple(model([x])[0].values()), model)


def two_stage(kind: Callable[..., nn.Module], **heads: nn.Module) -> Network:
    model = kind(
        Pyramid(),
        min_size=SIDE,
        max_size=SIDE,
        rpn_anchor_generator=anchors(),
        rpn_pre_nms_top_n_test=64,
        rpn_post_nms_top_n_test=24,
        box_roi_pool=ops.MultiScaleRoIAlign(LEVELS, 7, 2),
        box_head=faster_rcnn.TwoMLPHead(WIDTH * 49, 128),
        box_predictor=faster_rcnn.FastRCNNPredictor(128, CLASSES),
        box_detections_per_img=6,
        **heads,
    )
    return detector(model)


def masks() -> Network:
    return two_stage(
        detection.MaskRCNN,
        mask_roi_pool=ops.MultiScaleRoIAlign(LEVELS, 14, 2),
        mask_head=mask_rcnn.MaskRCNNHeads(WIDTH, (WIDTH, WIDTH), 1),
        mask_predictor=mask_rcnn.MaskRCNNPredictor(WIDTH, WIDTH, CLASSES),
    )


def keypoints() -> Network:
    return two_stage(
        detection.KeypointRCNN,
        keypoint_roi_pool=ops.MultiScaleRoIAlign(LEVELS, 14, 2),
        keypoint_head=keypoint_rcnn.KeypointRCNNHeads(WIDTH, (WIDTH, WIDTH)),
        keypoint_predictor=keypoint_rcnn.KeypointRCNNPredictor(WIDTH, 3),
    )


def retinanet() -> Network:
    sizes = {"min_size": SIDE, "max_size": SIDE, "topk_candidates": 32, "detections_per_img": 6}
    return detector(detection.RetinaNet(Pyramid(), CLASSES, anchor_generator=anchors(), score_thresh=0.01, **sizes))


def mixture(kind: str, **options: Any) -> Network:
    """A mask of four axes spares the library's own, which only one exporter can trace."""
    inputs = tokens() | {"attention_mask": torch.full((1, 1, 16, 16), -1e4).triu(1)}
    return transformer(kind, inputs, num_key_value_heads=2, num_experts_per_tok=2, **options)


def switch() -> Network:
    sizes = {"d_model": 64, "d_kv": 16, "d_ff": 128, "num_heads": 4, "num_layers": 2, "num_sparse_encoder_layers": 2}
    config = transformers.SwitchTransformersConfig(vocab_size=100, num_experts=2, expert_capacity=12, **sizes)
    model = transformers.SwitchTransformersEncoderModel(config)
    return Network(tokens(), lambda ids, mask: model(ids, mask, return_dict=True)[0], model)


def masked_experts() -> Network:
    """The form of most hand-written mixtures: y[mask] += weight[mask] * expert(x[mask])."""
    router = nn.Linear(32, 4)
    experts = [nn.Sequential(nn.Linear(32, 64), nn.GELU(), nn.Linear(64, 32)) for _ in range(4)]

    def run(x: Tensor) -> Tensor:
        weights, chosen = router(x).softmax(-1).topk(2)
        y = torch.zeros_like(x)
        for index, expert in enumerate(experts):
            mask = (chosen == index).any(-1)
            y[mask] += (weights * (chosen == index)).sum(-1, keepdim=True)[mask] * expert(x[mask])
        return y

    return Network({"x": torch.randn(2, 8, 32)}, run, router, *experts)


def vits() -> Network:
    config = transformers.VitsConfig(
        vocab_size=100,
        hidden_size=16,
        num_hidden_layers=1,
        ffn_dim=32,
        flow_size=16,
        upsample_initial_channel=32,
        upsample_rates=[4, 2],
        upsample_kernel_sizes=[8, 4],
        resblock_kernel_sizes=[3],
        resblock_dilation_sizes=[[1, 3]],
        depth_separable_num_layers=1,
        duration_predictor_num_flows=2,
        prior_encoder_num_flows=1,
        prior_encoder_num_wavenet_layers=2,
    )
    model = transformers.VitsModel(config)
    return Network(tokens(), lambda ids, mask: model(ids, mask).waveform, model)


def length_regulator() -> Network:
    """A synthesizer like FastSpeech, which repeats each phoneme for as long as it predicts."""
    embed, duration = nn.Embedding(100, 32), nn.Linear(32, 1)
    decode = nn.Sequential(nn.Conv1d(32, 64, 5, 1, 2), nn.ReLU(), nn.ConvTranspose1d(64, 16, 4, 2, 1))

    def run(ids: Tensor) -> Tensor:
        x = embed(ids)
        ends = duration(x)[0, :, 0].exp().round().clamp(1, 6).long().cumsum(0)
        phonemes = (torch.arange(ends[-1])[:, None] >= ends).sum(1)
        return decode(x[:, phonemes].transpose(1, 2))

    return Network({"input_ids": tokens()["input_ids"]}, run, embed, duration, decode)


class Greedy(nn.Module):  # type: ignore[misc,unused-ignore]
    """Generates tokens with a recurrent cell and attention, until the end token if it is to stop."""

    def __init__(self, stops: bool) -> None:
        super().__init__()
        self.stops = stops
        self.embed, self.encode = nn.Embedding(50, 32), nn.Linear(16, 32)
        self.cell, self.head = nn.Linear(96, 32), nn.Linear(32, 50)

    def step(self, token: Tensor, state: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        context = (state @ memory.t()).softmax(-1) @ memory
        state = self.cell(torch.cat([self.embed(token), state, context], 1)).tanh()
        return self.head(state).argmax(-1), state

    def forward(self, features: Tensor, token: Tensor) -> tuple[Tensor, Tensor]:
        memory = self.encode(features).relu()
        state, text = memory.mean(0, keepdim=True), token
        if self.stops:
            while text.size(0) < 8 and bool(token[0] != 2):
                token, state = self.step(token, state, memory)
                text = torch.cat([text, token])
        else:
            for _ in range(6):
                token, state = self.step(token, state, memory)
                text = torch.cat([text, token])
        return text, state


class Recurrence(nn.Module):  # type: ignore[misc,unused-ignore]
    """A gated cell that reads one frame in each turn of a loop."""

    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.Linear(48, 64)

    def step(self, state: Tensor, frame: Tensor) -> Tensor:
        gate, fresh = self.cell(torch.cat([frame, state], 1)).chunk(2, 1)
        return torch.lerp(state, fresh.tanh(), gate.sigmoid())

    def forward(self, frames: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        states = []
        for i in range(frames.size(0)):
            state = self.step(state, frames[i])
            states.append(state)
        return torch.stack(states), state


def scripted(model: nn.Module, inputs: Inputs) -> Any:
    """Tracing would unroll the loops."""
    script = torch.jit.script(model.eval())
    script.inputs = inputs
    return script


def greedy(stops: bool) -> Any:
    return scripted(Greedy(stops), {"features": torch.randn(10, 16), "token": torch.tensor([1])})


def recurrence(as_scan: bool) -> Any:
    inputs, cell = {"frames": torch.randn(8, 1, 16), "state": torch.randn(1, 32)}, Recurrence()
    if not as_scan:
        return scripted(cell, inputs)

    def turn(state: Tensor, frame: Tensor) -> tuple[Tensor, Tensor]:
        state = cell.step(state, frame)
        return state, functional.relu(state)

    return Network(inputs, lambda frames, state: scan(turn, state, frames), cell.requires_grad_(False))


HARD_KINDS = {
    "greedy-counted": Export(partial(greedy, stops=False), 17),
    "greedy-until-end": Export(partial(greedy, stops=True), 17),
    "recurrence-loop": Export(partial(recurrence, as_scan=False), 17),
    "recurrence-scan": Export(partial(recurrence, as_scan=True), 18, dynamo=True),
    "faster-rcnn": Export(partial(two_stage, detection.FasterRCNN), 17),
    "mask-rcnn-pyramid": Export(masks, 17),
    "keypoint-rcnn": Export(keypoints, 16),
    "retinanet": Export(retinanet, 17),
    "mixtral": Export(partial(mixture, "mixtral", num_local_experts=4), 17),
    "qwen2-moe": Export(
        partial(mixture, "qwen2_moe", num_experts=4, moe_intermediate_size=32, shared_expert_intermediate_size=32), 18
    ),
    "olmoe": Export(partial(mixture, "olmoe", num_experts=4), 16),
    "olmoe-dynamo": Export(partial(mixture, "olmoe", num_experts=4), 20, dynamo=True),
    "switch": Export(switch, 14),
    "masked-experts": Export(masked_experts, 17),
    "masked-experts-dynamo": Export(masked_experts, 18, dynamo=True),
    "vits": Export(vits, 17),
    "length-regulator": Export(length_regulator, 17),
}
