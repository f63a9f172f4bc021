"""The maze treasure hunt. Only `rules` needs torch."""
