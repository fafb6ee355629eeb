"""The loop: a model proposes, the judge measures, and the measurements shape the next prompt."""
