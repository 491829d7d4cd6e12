import os
import sys


def main(name: str = "statusflow") -> None:
    # The import is in here so that an early Ctrl-C gives no traceback either.
    try:
        from statusflow._util import garbage
        from statusflow.cli import main as cli

        garbage.skip_collections_at_exit()
        cli.main(name)
    except KeyboardInterrupt:
        sys.exit(130)


def as_kubectl_plugin() -> None:
    os.environ.setdefault("STATUSFLOW_DIRECT", "true")
    main("kubectl statusflow")


if __name__ == "__main__":
    main()
