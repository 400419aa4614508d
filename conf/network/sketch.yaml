name: sketch
dueling: max
