from querybeat.doors.cli.main import main

main()
