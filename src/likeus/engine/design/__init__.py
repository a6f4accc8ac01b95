"""The design of an experiment that is known only from its table, learned so it can be played."""
