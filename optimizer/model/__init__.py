"""Any litellm model, and the embedded one, behind the same call."""
