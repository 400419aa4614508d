# The same as online=ppo.
loss: ppo
