"""Atari 2600 games in the Arcade Learning Environment, and people's published recordings of them."""
