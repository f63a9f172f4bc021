"""Tools that work for any game: viewer, report, sweep and adapters."""
