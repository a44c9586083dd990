"""kitcore beside its baselines, each as a ratio taken in one run. Keep the machine idle."""
