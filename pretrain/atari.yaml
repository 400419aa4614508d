# Any Atari game, from recordings that a person played: forger run recipe=atari source=FILE_OR_FOLDER
world: atari
pretrain: {tune: []}  # what suits the clone would hinder the forged agent
forge: {minutes: 120, validations: 3, validation_episodes: 32}
evaluate: {episodes: 100}
