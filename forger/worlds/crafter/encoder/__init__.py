"""The map encoder. It is given frames, inventories and its own actions, and imports nothing of the game's state."""
