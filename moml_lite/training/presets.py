"""The named recipes. `lite` trains in minutes on two cores and is what ships; `paper` has the papers' sizes."""

from dataclasses import replace
from typing import Any

from moml_lite.models.config import Config
from moml_lite.training.recipe import Recipe

LITE = Recipe(
    steps=16000, pretrain=0.925, lr=4e-3, weight_decay=0.1, log_lr_factor=20.0, speed=0.35, scale=0.15, posture=30.0
)
VARIED: dict[str, Any] = {"speed": 0.6, "scale": 0.3, "posture": 100.0, "reverse": 0.15}
LITE_BY_BACKBONE: dict[str, dict[str, Any]] = {
    # MotionMixer shares no weights between joints, and learns the training people by heart unless they vary more.
    "mixer": {"steps": 24000, "pretrain": 0.95, **VARIED},
    "spgsn": {"steps": 8000, "pretrain": 0.9, "speed": 0.45, "posture": 45.0},  # a step costs three of LTD's
}
PAPER = Recipe(epochs=50, batch_size=16, loss="squared", lr=5e-4, decay=0.96, warmup_steps=0, validations=50)
# The base has seen the training takes, so its mistakes on them are too small to learn from. Strong augmentation
# makes them as large as on a stranger.
MEMORY = Recipe(
    steps=1500, batch_size=1, lr=5e-3, log_lr_factor=10.0, warmup_steps=10, validations=3,
    speed=0.6, scale=0.15, posture=80.0, reverse=0.5,
)  # fmt: skip
ROOM = replace(
    LITE, steps=9000, pretrain=0.0, max_latency=5, reach_frames=26, validations=4,
    speed=0.5, slow=0.15, reverse=0.2, posture=25.0,
)  # fmt: skip
ROOM_MEMORY = replace(
    MEMORY, base="room", max_latency=5, reach_frames=26, steps=750, keep_last=True, slow=0.1, posture=60.0
)
# On takes that the backbone knows there is little to adapt to, and rates shrink. Clips that `repeat` have more.
ROOM_FAST = replace(ROOM_MEMORY, fixed_backbone=True, steps=200, lr=4e-3, log_lr_factor=5.0, repeat=0.2)
ROOM_MOML = replace(ROOM_FAST, steps=150, lr=1e-2, log_lr_factor=1.0, reverse=0.0, posture=25.0, speed=0.5, repeat=0.4)
ROOM_ENLARGED = replace(ROOM, base="room", steps=ROOM_MEMORY.steps, lr=5e-4, keep_last=True)

BACKBONES: dict[str, dict[str, Config]] = {
    "lite": {
        "ltd": {"kind": "LTD", "width": 96},
        "mixer": {"kind": "MotionMixer", "width": 64, "depth": 5},
        "spgsn": {"kind": "SPGSN"},
    },
    "paper": {
        "ltd": {"kind": "LTD", "width": 256, "depth": 12, "dropout": 0.5, "nodes": "coordinates"},
        "mixer": {"kind": "MotionMixer", "width": 50, "depth": 4, "expansion": 1, "dropout": 0.1, "poses": False},
        "spgsn": {"kind": "SPGSN", "width": 256, "depth": 9, "bands": 3, "dropout": 0.1, "nodes": "coordinates"},
    },
}
METHODS: dict[str, Config] = {
    "": {"kind": "Frozen"},
    "-fc": {"kind": "MoML", "adapter": "fc"},
    "-gc": {"kind": "MoML", "adapter": "gc"},
    "-fast": {"kind": "FastMoML"},
}
RIVALS: dict[str, tuple[Config, Config]] = {  # the field's baselines, each with its published sizes
    "linear": ({"kind": "LinearForecaster"}, {}),
    "res-sup": ({"kind": "ResSup"}, {"history_frames": 50, "width": 1024}),
    "simlpe": ({"kind": "SiMLPe"}, {"depth": 48}),
    "motion-attention": (
        {"kind": "MotionAttention"},
        {"key_width": 256, "width": 256, "depth": 12, "dropout": 0.3, "nodes": "coordinates"},
    ),
}


def all_recipes(preset: str) -> dict[str, Recipe]:
    if preset not in BACKBONES:
        raise ValueError(f"Unknown preset {preset!r}. Choose from: {', '.join(BACKBONES)}.")
    common = LITE if preset == "lite" else PAPER
    named = {
        name + suffix: replace(common, model=method | {"backbone": backbone})
        for name, backbone in BACKBONES[preset].items()
        for suffix, method in METHODS.items()
    }
    if preset == "lite":
        named = {
            name: replace(recipe, **LITE_BY_BACKBONE.get(name.partition("-")[0], {})) for name, recipe in named.items()
        }
        alien = replace(LITE, model={"kind": "ALIEN"}, max_latency=5, steps=8000, pretrain=0.0)
    else:
        sizes = {"kind": "ALIEN", "width": 256, "rank": 4, "token_size": 256, "attention_depth": 6}
        alien = replace(PAPER, model=sizes, max_latency=5, epochs=150, lr=1e-4)
    named["alien"] = alien
    named["ltd-sliced"] = replace(alien, model=named["ltd"].model)
    for name in ("ltd", "alien"):
        model = {"kind": "Memory", "base": named[name].model}
        named[f"{name}-memory"] = replace(MEMORY, model=model, base=name, max_latency=named[name].max_latency)
    frozen = {
        "kind": "Frozen",
        "backbone": {"kind": "RoomNet"} | ({} if preset == "lite" else {"width": 256, "depth": 6}),
    }
    named["room"] = replace(ROOM, model={"kind": "Room", "base": frozen})
    mirror_averaged = {"kind": "MirrorAverage", "base": frozen}
    inside: dict[str, tuple[Recipe, Config]] = {
        "room-memory": (ROOM_MEMORY, {"kind": "Memory", "base": mirror_averaged, "smooth_keys": True}),
        "room-moml": (ROOM_MOML, frozen | {"kind": "StreamMoML"}),
        "room-fast": (ROOM_FAST, frozen | {"kind": "StreamFastMoML"}),
        "room-enlarged": (ROOM_ENLARGED, frozen | {"kind": "Enlarged"}),
    }
    for name, (recipe, method) in inside.items():
        named[name] = replace(recipe, model={"kind": "Room", "base": method})
    for name, (lite, published) in RIVALS.items():
        named[name] = replace(common, model=lite if preset == "lite" else lite | published, pretrain=0.0)
    named["ltd-history"] = replace(named["linear"], model=named["ltd"].model | {"kind": "LongHistory"})
    return named


def recipes() -> list[str]:
    """The names that `train` accepts."""
    return list(all_recipes("lite"))


def recipe_for(name: str, preset: str = "lite") -> Recipe:
    named = all_recipes(preset)
    if name not in named:
        raise ValueError(f"There is no recipe {name!r}. Choose from: {', '.join(named)}.")
    return named[name]
