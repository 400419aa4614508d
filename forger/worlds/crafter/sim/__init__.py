"""The game, compiled. It alone holds the world's map and the player's position."""
