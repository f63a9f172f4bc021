"""What makes the algorithm fast and its state exact. A first reading can skip it."""
