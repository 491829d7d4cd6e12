from statusflow.cli.main import main

main()
