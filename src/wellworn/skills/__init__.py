"""Skills: advice for the model, kept as folders in the Agent Skills format."""
