from edgegaze.cli.app import main

main()
