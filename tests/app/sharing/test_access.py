import stat
import sys

import panel as pn
import pytest
from tornado.web import create_signed_value

from gradiator.data.downloads import home
from gradiator_app.sharing.access import Refusal, Visit, admit
from gradiator_app.sharing.addresses import Sharing
from gradiator_app.sharing.class_links import ClassLinks
from gradiator_app.sharing.people import OWNER, TEACHER, Person

BROWSER = "0123456789abcdef" * 2


def visit(peer="127.0.0.1", host="localhost:5006", run="", **headers):
    return Visit(peer, {"host": host} | {name.replace("_", "-"): each for name, each in headers.items()}, {"run": run})


@pytest.mark.parametrize("peer", ["127.0.0.1", "::1", "::ffff:127.0.0.1"])
@pytest.mark.parametrize("host", ["localhost:5006", "LOCALHOST", "127.0.0.1:80", "[::1]:5006"])
def test_this_machines_browser_is_welcome(peer, host):
    assert admit(visit(peer, host)) == OWNER


@pytest.mark.parametrize(
    "request_",
    [
        *(visit(peer) for peer in ("192.0.2.7", "2001:db8::1", "::ffff:192.0.2.7", "0.0.0.0", "")),
        *(visit(**{header: "127.0.0.1"}) for header in ("x_forwarded_for", "x_real_ip", "forwarded")),
    ],
)
def test_other_machines_and_proxies_are_refused(request_):
    with pytest.raises(Refusal, match=r"computer that it runs on.*gradiator --share"):
        admit(request_)


@pytest.mark.parametrize("host", ["school.example", "localhost.example:5006", "127.0.0.1.example", "192.0.2.7", ""])
def test_other_names_are_refused(host):
    with pytest.raises(Refusal, match=r"names localhost.*gradiator --share"):
        admit(visit(host=host))


def test_only_a_cookie_that_panels_login_signed_lets_a_user_in():
    def signed(secret):
        return visit("192.0.2.7", cookie=f'user="{create_signed_value(secret, "user", "student-1").decode()}"')

    with pn.config.set(cookie_secret="ours", basic_auth="password"):
        assert admit(signed("ours")) == Person("user", "student-1")
        for other in (signed("theirs"), visit("192.0.2.7", cookie="user=student-1")):
            with pytest.raises(Refusal):
                admit(other)
    with pn.config.set(cookie_secret="ours"), pytest.raises(Refusal):
        admit(signed("ours"))


@pytest.fixture
def links():
    return ClassLinks.kept("https://school.example/lab/")


def test_the_links_last_until_they_are_renewed(links):
    assert links.teacher_key != links.class_key and ClassLinks.kept(links.url) == links
    assert sys.platform == "win32" or stat.S_IMODE((home() / "class-links").stat().st_mode) == 0o600
    assert not set(ClassLinks.kept(links.url, renew=True).keys.values()) & set(links.keys.values())
    (home() / "class-links").write_text("-- --")  # no secret may ever be empty
    assert all(len(key) >= 14 for key in ClassLinks.kept(links.url).keys.values())


def test_a_code_may_be_typed_loosely_but_not_wrongly(links):
    assert links.opened_by(f" {links.class_key.upper().replace('-', ' ')}") == "class"
    assert links.opened_by(links.teacher_key) == "teacher"
    for wrong in ("", "é", links.class_key[:-1], links.teacher_key + "a"):
        with pytest.raises(Refusal, match="not this class's"):
            links.opened_by(wrong)


def test_cookies_say_who_is_asking_and_the_address_cannot(links):
    student = f"gradiator-class={links.class_key}; gradiator-browser={BROWSER}"
    teacher = f"gradiator-teacher={links.teacher_key}"
    assert links.admit(visit(cookie=student, run="teacher")) == Person("student", BROWSER)
    assert (
        links.admit(visit(cookie=teacher, run="own")) == links.admit(visit(cookie=f"{teacher}; {student}")) == TEACHER
    )
    assert links.admit(visit(cookie=f"{teacher}; {student}", run="class")).role == "student"
    for cookie in ("", f"gradiator-teacher={links.class_key}", student.replace(BROWSER, "../..")):
        with pytest.raises(Refusal, match="link that your teacher gave"):
            links.admit(visit(cookie=cookie))  # even from this machine


def test_another_sites_page_cannot_use_the_cookies(links):
    cookie = f"gradiator-teacher={links.teacher_key}"
    for origin in ("http://localhost:5006", "https://school.example"):
        assert links.admit(visit(cookie=cookie, origin=origin)) == TEACHER
    for origin in ("http://localhost:8888", "https://pupils.school.example", "null"):
        with pytest.raises(Refusal, match="Another site"):
            links.admit(visit(cookie=cookie, origin=origin))


def test_behind_a_proxy_only_the_proxy_can_connect():
    assert Sharing.checked(None, "https://school.example/lab", False) == Sharing(
        "127.0.0.1", "https://school.example/lab/"
    )
    for address, url in (("wifi", None), (None, "school.example"), (None, "https://school.example/?a=1")):
        with pytest.raises(ValueError, match="must"):
            Sharing.checked(address, url, False)
