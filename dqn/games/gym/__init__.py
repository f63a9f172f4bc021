"""Other people's games, through Gymnasium."""
