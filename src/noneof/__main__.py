from noneof.cli import main

main()
