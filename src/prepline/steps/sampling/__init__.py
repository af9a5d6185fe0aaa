"""Steps that change how many training rows there are."""
