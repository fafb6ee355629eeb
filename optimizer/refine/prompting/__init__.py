"""From the history to the messages that a model is sent."""
