from ccutool.cli.main import run

run()
