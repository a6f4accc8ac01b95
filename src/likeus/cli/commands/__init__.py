"""One module for each command, with a function of the same name. Heavy imports go inside it."""
