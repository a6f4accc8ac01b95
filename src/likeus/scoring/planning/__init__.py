"""From a pilot or a simulation to sizes, costs and chances of success."""
