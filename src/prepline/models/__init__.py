"""Neural networks and what feeds them. Only `learning` and `conversion` use PyTorch, and only at fit."""
