from nlsp_cli.cli.app import main

main()
