"""From replies to a distribution over the options."""
