"""Neural networks and what feeds them. PyTorch is used only at fit."""
