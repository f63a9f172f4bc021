"""Our games, pipeline and agents, in the forms that other libraries take."""
