name: tiles
dueling: max
