"""What `panel serve gradiator_app` runs for each request, before it makes a session."""

from tornado.httputil import HTTPServerRequest
from tornado.web import HTTPError

from gradiator_app.sharing.access import Refusal, Visit, admit


def process_request(request: HTTPServerRequest) -> dict[str, object]:
    try:
        admit(Visit.of(request))
    except Refusal as refusal:
        raise HTTPError(refusal.status, reason=str(refusal)) from None
    return {}
