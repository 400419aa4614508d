"""Recipes for `forger run`. Installed as `forger.recipes`."""
