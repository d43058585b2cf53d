"""What `typer_adapter.py` relies on. Run this before raising Typer's upper bound."""

import pytest
from typer import Typer, TyperException

from crawler.cli import typer_adapter


def test_commands_are_named_ordered_and_wrapped_and_help_is_told_from_an_error():
    app, group = Typer(), Typer(no_args_is_help=True)
    app.add_typer(group, name="token")
    for owner, name in [(app, "beat"), (app, "add"), (group, "create")]:
        owner.command(name)(lambda word="a": word)
    assert typer_adapter.command_names(app) == ["beat", "add"]
    root = typer_adapter.build(app, lambda name, run: lambda **given: (name, run(**given)), last=["beat"])
    assert typer_adapter.command_names(app) == ["add", "beat"]
    assert root(["token", "create", "--word", "b"], standalone_mode=False) == ("token create", "b")
    for arguments, is_help in [(["token"], True), (["token", "nothing"], False)]:
        with pytest.raises(TyperException) as raised:
            root(arguments, standalone_mode=False)
        assert typer_adapter.is_request_for_help(raised.value) == is_help
