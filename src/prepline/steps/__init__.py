"""What steps are written with, and the steps themselves, in one package for each family."""
