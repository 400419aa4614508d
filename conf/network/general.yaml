name: general
dueling: max
