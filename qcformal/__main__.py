"""`python -m qcformal` runs the command line."""

from qcformal.cli import main

if __name__ == "__main__":
    main()
