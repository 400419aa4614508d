"""Playing episodes, here or on workers. `episode.play` is the one loop."""
