"""Clips, recipes, the one training loop, and checkpoints."""

from moml_lite.checkpoint_files import checkpoints, load, save
from moml_lite.training.clips import Clips
from moml_lite.training.loop import DivergedError
from moml_lite.training.presets import recipe_for, recipes
from moml_lite.training.recipe import Recipe
from moml_lite.training.trainer import train

__all__ = ["Clips", "DivergedError", "Recipe", "checkpoints", "load", "recipe_for", "recipes", "save", "train"]
