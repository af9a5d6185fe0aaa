"""`python -m prepline` is the command line."""

from prepline.cli.main import main

if __name__ == "__main__":
    main()
