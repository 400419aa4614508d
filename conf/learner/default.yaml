# Cloning, with a few TD rows that give the values their scale.
margin_loss: soft
