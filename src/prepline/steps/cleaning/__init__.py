"""Steps that parse, tidy, check and reshape raw columns."""
