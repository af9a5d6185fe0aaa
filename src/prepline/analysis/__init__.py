"""Questions about tables and recipes: what to do, how to split, and whether it helped."""
