"""`python -m stepwatch`."""

from stepwatch.cli.main import main

if __name__ == "__main__":
    main()
