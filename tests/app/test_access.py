import pytest

from gradiator_app.access import refusal


@pytest.mark.parametrize("peer", ["127.0.0.1", "::1", "::ffff:127.0.0.1"])
@pytest.mark.parametrize("host", ["localhost:5006", "LOCALHOST", "127.0.0.1:80", "[::1]:5006"])
def test_this_machines_browser_is_welcome(peer, host):
    assert refusal(peer, host) is None


@pytest.mark.parametrize("peer", ["192.0.2.7", "2001:db8::1", "::ffff:192.0.2.7", "0.0.0.0", ""])
def test_other_machines_are_refused(peer):
    assert "computer that it runs on" in refusal(peer, "localhost:5006")


@pytest.mark.parametrize("host", ["school.example", "localhost.example:5006", "127.0.0.1.example", "192.0.2.7", ""])
def test_other_names_are_refused(host):
    assert "names localhost" in refusal("127.0.0.1", host)
