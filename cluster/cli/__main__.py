"""`python -m cluster.cli` is `dse`."""

from cluster.cli.app import main

if __name__ == "__main__":
    main()
