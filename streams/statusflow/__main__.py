import sys


def main() -> None:
    # The import is in here so that an early Ctrl-C gives no traceback either.
    try:
        from statusflow.cli import main as cli

        cli.main()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
