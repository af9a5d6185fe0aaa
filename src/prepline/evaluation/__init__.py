"""Questions about tables and recipes: how to split, how tables differ, and whether a recipe helped."""
