"""What the engine does before, during and after the rollout."""
