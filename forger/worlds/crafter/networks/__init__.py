"""The networks that are made for Crafter's map and for its screen."""
