"""Schedule, permit and run drills, and measure real deploys."""
