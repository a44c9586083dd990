from tests.cli.conftest import _own_folder, cli  # noqa: F401
