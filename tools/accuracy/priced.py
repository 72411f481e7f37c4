"""The networks that the prices of time are corrected by. No family is in the other sets, or in the corpus."""

from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any

import timm
import torch
from architectures import Export, Network, from_transformers, image

VISION = """
cait_xxs24_224 coat_lite_tiny coatnet_pico_rw_224 convformer_s18 convit_tiny convmixer_1024_20_ks9_p14 crossvit_tiny_240
cs3darknet_focus_s darknet17 davit_tiny deit_tiny_patch16_224 dla46_c dla46x_c dpn48b eca_botnext26ts_256 eca_halonext26ts
efficientformer_l1 efficientformerv2_s0 eva02_tiny_patch14_224 fasternet_t0 fastvit_t8 fbnetc_100 fbnetv3_b focalnet_tiny_srf
gcvit_xxtiny gernet_s hardcorenas_a hgnetv2_b0 hrnet_w18_small inception_next_atto lambda_resnet26t legacy_seresnet18
mambaout_femto maxvit_pico_rw_256 mixer_s32_224 mixnet_s mobilenetv1_100 mobilenetv2_050 mobilenetv2_100 mobileone_s0
nest_tiny nf_regnet_b0 repvgg_a0 repvit_m0_9 res2net50_14w_8s resmlp_12_224 rexnet_100 selecsls42 semnasnet_075 shvit_s1
skresnet18 spnasnet_100 swiftformer_xs tiny_vit_5m_224 tinynet_e twins_pcpvt_small ese_vovnet19b_dw ese_vovnet19b_slim
visformer_tiny vitamin_small_224 xcit_nano_12_p16_224 test_byobnet test_nfnet test_mambaout test_efficientnet_gn
test_efficientnet_evos test_efficientnet_ln legacy_xception vgg11 rdnet_tiny
"""
TEXT = """
big_bird biogpt camembert codegen cohere ctrl data2vec-text distilbert electra ernie esm falcon gemma glm gpt_bigcode gpt_neox gptj
granite helium layoutlm megatron-bert mistral mobilebert modernbert nemotron nystromformer olmo olmo2 persimmon phi3 qwen2 rembert
roberta-prelayernorm smollm3 stablelm starcoder2 xglm xlm-roberta-xl
"""
SPEECH = "data2vec-audio hubert sew unispeech"
# Only the newer exporter can trace their masks.
DYNAMO = "cohere gemma glm gpt_bigcode gpt_neox granite helium mistral olmo olmo2 phi3 qwen2 smollm3 starcoder2"
# These do not export, but keep their places in the cycles.
LEFT_OUT = "eca_halonext26ts codegen"
PATCHES = "clip_vision_model data2vec-vision ijepa vit_msn yolos"

MOST_PARAMETERS = 12_000_000


def vision(name: str, size: int) -> Network:
    """Keep the first stages of a large network, as the last hold most weights and compile slowly."""
    config = timm.models.get_pretrained_cfg(name)
    if config is None or config.fixed_input_size:
        size = config.input_size[-1] if config else 224
    model = timm.create_model(name)
    if sum(parameter.numel() for parameter in model.parameters()) > MOST_PARAMETERS:
        model = timm.create_model(name, features_only=True, out_indices=(0, 1))
    return Network({"image": image(size)}, model, model)


def encoder(kind: str, inputs: dict[str, torch.Tensor], width: int, **options: Any) -> Network:
    heads = max(width // 64, 4)
    sizes = {"hidden_size": width, "num_hidden_layers": 2, "num_attention_heads": heads, "intermediate_size": 4 * width}
    return from_transformers(kind, inputs, vocab_size=1000, pad_token_id=0, **sizes, **options)


def text(kind: str, width: int, length: int) -> Network:
    inputs = {"input_ids": torch.randint(3, 900, (1, length)), "attention_mask": torch.ones(1, length, dtype=torch.int64)}
    extra: dict[str, dict[str, Any]] = {"big_bird": {"attention_type": "original_full"}, "gptj": {"rotary_dim": 8}}
    return encoder(kind, inputs, width, num_key_value_heads=2, **extra.get(kind, {}))


def speech(kind: str, width: int, length: int) -> Network:
    options = {} if kind == "sew" else {"conv_dim": (width // 2,) * 7}
    return encoder(kind, {"input_values": torch.randn(1, 100 * length)}, width, **options)


def patches(kind: str, width: int, length: int) -> Network:
    size = 16 * round(length**0.5)
    return encoder(kind, {"pixel_values": image(size)}, width, image_size=[size, size] if kind == "yolos" else size, patch_size=16)


def exports() -> dict[str, Export]:
    """Spread sizes, opsets and quantized variants over the networks, by cycles of lengths that share no factor."""
    builds = {name: partial(vision, name, size) for name, size in zip(VISION.split(), cycle((224, 64, 128, 96, 160)))}
    shapes = cycle(((64, 16), (256, 128), (128, 32), (384, 64), (128, 77)))
    for build, kinds in (text, TEXT), (speech, SPEECH), (patches, PATCHES):
        builds |= {kind: partial(build, kind, *shape) for kind, shape in zip(kinds.split(), shapes, strict=False)}
    variants = cycle(((), ("qnn-u16u8",), ("qnn-u8u8",), ("qnn-u16u8",), ("fp16",), ("qdq-u8u8",), ()))
    opsets = cycle((17, 14, 20))
    plans = {name: Export(build, next(opsets), variants=next(variants)) for name, build in builds.items()}
    plans |= {name: replace(plans[name], opset=opset, dynamo=True) for name, opset in zip(DYNAMO.split(), cycle((18, 21)))}
    return {name: plan for name, plan in plans.items() if name not in LEFT_OUT.split()}


PRICED = exports()
