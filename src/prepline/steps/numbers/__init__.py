"""Steps that scale, reshape, bin and expand numbers."""
