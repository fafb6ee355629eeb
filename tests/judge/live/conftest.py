from tests.judge.commands.conftest import place

__all__ = ["place"]
