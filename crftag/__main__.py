from crftag.cli.main import main

main()
