"""What every family of minds shares: the mixture, its fit, and what it says of people."""
