# Any Atari game, from recordings that a person played: forger run recipe=atari source=FILE_OR_FOLDER
world: atari
forge: {steps: 100000, validations: 1}
evaluate: {episodes: 100}
