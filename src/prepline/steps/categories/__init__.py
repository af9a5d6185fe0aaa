"""Steps that encode, pool, hash and combine categories."""
