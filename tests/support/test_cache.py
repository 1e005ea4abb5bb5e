import os

from noneof.support.cache import Cache


def test_it_can_be_emptied_while_another_process_fills_it(tmp_path, monkeypatch):
    monkeypatch.setenv("NONEOF_CACHE", str(tmp_path))
    Cache().put({"old": b"a secret"})
    remove = os.rmdir

    def filled_meanwhile(*arguments, **keywords):
        Cache().put({"new": b"other"})
        remove(*arguments, **keywords)

    monkeypatch.setattr(os, "rmdir", filled_meanwhile)
    Cache().clear()
    assert Cache().get(["old", "new"]) == {"new": b"other"}
    assert not any(b"a secret" in file.read_bytes() for file in tmp_path.rglob("*.*"))
