"""Turn the cells of a table or a row into values, as the contract frozen at fit says."""
