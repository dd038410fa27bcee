"""Write published networks as ONNX cases, at their authors' sizes, with ONNX Runtime's plain executor as the oracle.

    python scripts/generate/onnx_networks.py [NAME]... --out FOLDER

It needs torch, transformers and onnxruntime. Trained weights come from Hugging Face. Where a network's are not at hand
they are seeded. The models are other people's: never commit them.
"""

from __future__ import annotations

import argparse
import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import transformers as hf
from huggingface_hub import hf_hub_download
from onnxruntime import quantization

Feed = dict[str, np.ndarray]


def image(height: int, width: int, seed: int = 0) -> Feed:
    """Blocks of colour with some noise, which a trained network takes for a picture."""
    rng = np.random.default_rng(seed)
    blocks = np.kron(rng.normal(size=(1, 3, height // 8, width // 8)), np.ones((8, 8)))
    return {"pixel_values": (blocks + rng.normal(0, 0.2, blocks.shape)).astype(np.float32)}


def sentences() -> Feed:
    mask = np.int64(np.arange(64) < np.array([[64], [22], [41], [9]]))
    ids = np.random.default_rng(0).integers(2000, 12000, mask.shape) * mask
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def phonemes() -> Feed:
    """Both noise scales are 0, so that the voice says the same on every run."""
    ids = np.zeros((1, 61), np.int64)
    ids[0, ::2] = np.random.default_rng(0).integers(14, 39, 31)
    return {"input": ids, "input_lengths": np.int64([61]), "scales": np.float32([0, 1, 0])}


def downloaded(repository: str, file: str, feed: Feed, path: Path) -> Feed:
    shutil.copyfile(hf_hub_download(repository, file), path)
    return feed


class Outputs(torch.nn.Module):
    def __init__(self, network: torch.nn.Module, compute: Callable[..., object]) -> None:
        super().__init__()
        self.network, self.compute = network, compute

    def forward(self, *inputs: torch.Tensor) -> object:
        return self.compute(self.network, *inputs)


def export(network: torch.nn.Module, compute: Callable[..., object], feed: Feed, path: Path, **options) -> Feed:
    inputs, whole = tuple(map(torch.from_numpy, feed.values())), Outputs(network, compute).eval()
    with torch.no_grad():
        torch.onnx.export(
            whole, inputs, path, input_names=list(feed), **{"opset_version": 17, "dynamo": False, **options}
        )
    return feed


def first(network: torch.nn.Module, x: torch.Tensor) -> torch.Tensor:
    return network(x)[0]


def trained(kind: str, name: str, feed: Feed, path: Path, compute: Callable[..., object] = first, **options) -> Feed:
    return export(getattr(hf, kind).from_pretrained(name, attn_implementation="eager"), compute, feed, path, **options)


def seeded(kind: str, feed: Feed, path: Path, compute: Callable[..., object] = first, **settings) -> Feed:
    """Weights keep the signal's size from layer to layer, and batch norms get the statistics of the input."""
    torch.manual_seed(0)
    network = getattr(hf, kind)(getattr(hf, kind).config_class(attn_implementation="eager", **settings)).eval()
    for layer in network.modules():
        if isinstance(layer, torch.nn.Conv2d | torch.nn.ConvTranspose2d | torch.nn.Linear):
            torch.nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.train().momentum = 1.0
            layer.eps = 1e-2  # or a channel that hardly varies would magnify rounding errors
    with torch.no_grad():
        (x,) = map(torch.from_numpy, feed.values())
        compute(network, torch.cat([x, x.flip(-1)]))
    return export(network, compute, feed, path)


def best_boxes(network: torch.nn.Module, x: torch.Tensor) -> torch.Tensor:
    """The scores of the hundred best detections. Boxes are left out, since those with nearly one score may swap."""
    found = network(x)
    scores, places = found.logits.sigmoid().flatten(1).topk(100)
    boxes = found.pred_boxes.gather(1, (places // found.logits.shape[-1])[..., None].expand(-1, -1, 4))
    return scores, boxes.mean(1)


def dewarped(network: torch.nn.Module, x: torch.Tensor) -> torch.Tensor:
    """The page, sampled at the points that the network gives. Seeded weights only bend an even grid a little."""
    bends = torch.nn.functional.interpolate(network(x)[0], x.shape[2:], mode="bilinear", align_corners=True)
    even = torch.stack(torch.meshgrid(*(torch.linspace(-1, 1, int(n)) for n in x.shape[:1:-1]), indexing="xy"), -1)
    return torch.nn.functional.grid_sample(x, even + bends.permute(0, 2, 3, 1) / 50, align_corners=True)


def decoder_step(path: Path) -> Feed:
    """One token of DistilGPT2, after 127 others."""
    network, rng = hf.GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2", attn_implementation="eager"), np.random
    with torch.no_grad():
        past = network(torch.from_numpy(rng.default_rng(0).integers(0, 5000, (1, 127)))).past_key_values
    feed = {"input_ids": np.int64([[318]]), "position_ids": np.int64([[127]])}
    for number, layer in enumerate(past.layers):
        feed |= {f"key{number}": layer.keys.numpy(), f"value{number}": layer.values.numpy()}

    def step(network, ids, positions, *cached):
        cache = hf.DynamicCache()
        for number in range(len(cached) // 2):
            cache.update(*cached[2 * number : 2 * number + 2], number)
        logits = network(ids, position_ids=positions, past_key_values=cache).logits
        return logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))

    return export(network, step, feed, path, dynamic_axes={name: {2: "past"} for name in list(feed)[2:]})


def quantized(name: str, path: Path) -> Feed:
    """The QDQ form that ONNX Runtime's quantizer writes, with a scale for each output channel."""
    feed = NETWORKS[name][0](whole := path.with_name("float.onnx"))
    quantization.quant_pre_process(whole, whole, skip_symbolic_shape=True)

    class Samples(quantization.CalibrationDataReader):
        feeds = iter([feed, image(224, 224, 1), image(224, 224, 2)])

        def get_next(self):
            return next(self.feeds, None)

    quantization.quantize_static(
        whole, path, Samples(), per_channel=True, activation_type=quantization.QuantType.QUInt8
    )
    whole.unlink()
    return feed


MINILM, PIPER = "Xenova/all-MiniLM-L6-v2", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
MEL = {"input_features": np.random.default_rng(0).normal(0, 0.5, (1, 80, 3000)).astype(np.float32)}
POSE = {"hidden_size": 384, "num_attention_heads": 12, "out_indices": [12], "model_type": "vitpose_backbone"}
DEWARPING = {"model_type": "uvdoc_backbone", "out_indices": [1, 2, 3, 4, 5, 6]}
STRIPS = {"reduce_channel": [1, 1, 0], "return_channel": [1, 1, 0]}
for ratio, taps in ("long", 7), ("mid", 5), ("short", 3):
    STRIPS[f"vertical_long_to_small_conv_{ratio}ratio"] = [[taps, 1], [1, 1], [taps // 2, 0]]
    STRIPS[f"horizontal_small_to_long_conv_{ratio}ratio"] = [[1, taps], [1, 1], [0, taps // 2]]
    STRIPS[f"symmetric_conv_long_{ratio}ratio"] = [[taps, taps], [1, 1], [taps // 2] * 2]
SERVER = {"intraclass_block_config": STRIPS, "scale_factor_list": [1, 2, 4, 8], "kernel_list": [3, 2, 2]}
#: What writes each network and returns its inputs; and the tolerance, as a share of each output's range.
NETWORKS: dict[str, tuple[Callable[[Path], Feed], float]] = {
    "minilm": (partial(downloaded, MINILM, "onnx/model.onnx", sentences()), 1e-4),
    "minilm_int8": (partial(downloaded, MINILM, "onnx/model_quantized.onnx", sentences()), 8e-2),
    "piper": (partial(downloaded, "rhasspy/piper-voices", PIPER, phonemes()), 5e-3),
    "resnet50_onnx": (partial(trained, "ResNetForImageClassification", "microsoft/resnet-50", image(224, 224)), 1e-4),
    "vit_base": (
        partial(trained, "ViTForImageClassification", "google/vit-base-patch16-224", image(224, 224), opset_version=14),
        1e-4,
    ),
    "distilgpt2_step": (decoder_step, 1e-4),
    "whisper_tiny_encoder": (
        partial(trained, "WhisperModel", "openai/whisper-tiny", MEL, compute=lambda net, x: net.encoder(x)[0]),
        1e-3,
    ),
    "mobilenet_v2_onnx": (partial(seeded, "MobileNetV2ForImageClassification", image(224, 224), num_labels=1000), 1e-3),
    "ocrv5_server_det": (partial(seeded, "PPOCRV5ServerDetForObjectDetection", image(640, 640), **SERVER), 2e-3),
    "ocrv5_server_rec": (partial(seeded, "PPOCRV5ServerRecForTextRecognition", image(48, 320)), 2e-3),
    "uvdoc": (partial(seeded, "UVDocModel", image(712, 488), compute=dewarped, backbone_config=DEWARPING), 2e-3),
    "rt_detr_r50": (
        partial(seeded, "RTDetrForObjectDetection", image(640, 640), compute=best_boxes, num_labels=80),
        5e-2,
    ),
    "segformer_b0": (partial(seeded, "SegformerForSemanticSegmentation", image(512, 512), num_labels=150), 1e-3),
    "vitpose_small": (
        partial(seeded, "VitPoseForPoseEstimation", image(256, 192), backbone_config=POSE, num_labels=17),
        1e-3,
    ),
    "resnet50_int8": (partial(quantized, "resnet50_onnx"), 8e-2),
    "mobilenet_v2_int8": (partial(quantized, "mobilenet_v2_onnx"), 2e-1),
}


def write(name: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    make, tolerance = NETWORKS[name]
    feed, options = make(folder / "model.onnx"), onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    outputs = onnxruntime.InferenceSession(folder / "model.onnx", options).run(None, feed)
    np.savez(folder / "inputs.npz", **feed)
    np.savez(folder / "expected.npz", **{f"out{index}": out for index, out in enumerate(outputs)})
    about = {"ops": [], "rtol": 1e-3, "atol": tolerance * float(np.ptp(outputs[0]))}
    (folder / "case.json").write_text(json.dumps(about, indent=1) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(NETWORKS)} (default: all)")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    for name in args.names or NETWORKS:
        write(name, args.out / name)
