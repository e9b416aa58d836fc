from seacordon.cli.app import main

main()
