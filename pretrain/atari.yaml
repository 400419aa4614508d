# Any Atari game, from recordings that a person played: forger run recipe=atari source=FILE_OR_FOLDER
world: atari
pretrain: {tune: []}  # forging picks its own play settings
forge: {minutes: 120, validations: 2, validation_episodes: 32}
evaluate: {episodes: 100}
