"""The tests that need a GPU. scripts/gpu-bundle packs them, and its `run` starts them."""
