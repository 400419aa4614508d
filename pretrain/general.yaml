# Any world, with its own defaults: record or import, extract, pretrain and evaluate.
evaluate: {episodes: 100}
