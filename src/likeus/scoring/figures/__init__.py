"""The scorecard's metrics, each with its bootstrap draws and its noise floor."""
