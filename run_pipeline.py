"""Start the command line from a checkout. Once installed, it is also called `glaucoma`."""

from pipeline.cli.app import main

if __name__ == "__main__":
    main()
