"""Weights that come from elsewhere, or go there: wandb artifacts, zips and the ready-made agents."""
