"""`python -m faceocc_stream` is the `faceocc` command."""

from faceocc_stream.cli import main

if __name__ == "__main__":
    main()
