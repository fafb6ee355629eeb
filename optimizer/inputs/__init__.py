"""Recipes for inputs: generating, varying, growing and shrinking them."""
