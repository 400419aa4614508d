"""The scripted demonstrator, which sees what the map encoder gives an agent and no more."""
