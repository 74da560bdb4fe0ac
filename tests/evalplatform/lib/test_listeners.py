from django.utils.module_loading import import_string

from evalplatform.lib.listeners import notify


def test_listeners_are_called_in_their_order_and_give_their_answers(settings):
    settings.LISTENERS = {"counted": ["builtins.min", "builtins.max"]}
    assert notify("counted", 2, 1, 3) == [1, 3]


def test_every_listener_can_be_imported(settings):
    for paths in settings.LISTENERS.values():
        assert all(callable(import_string(path)) for path in paths)
