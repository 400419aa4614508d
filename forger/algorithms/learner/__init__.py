"""How an update is carried out, whichever objectives it minimises."""
