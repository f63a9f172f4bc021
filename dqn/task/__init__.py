"""What is played and how it is seen: the game interface, the registry and the agent."""
