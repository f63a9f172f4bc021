"""Further parts, which the default recipe does not use."""
