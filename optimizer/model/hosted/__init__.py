"""Any model that litellm reaches."""
