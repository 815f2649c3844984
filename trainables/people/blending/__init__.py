"""From methods' scores to a prediction: their weights, the user's history and support."""
