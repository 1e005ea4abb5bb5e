"""Each archive and tracker behind one interface, and the line between noneof and it."""

import httpx

from tests.connectors import gitea, paperless, stand_ins

KINDS = "paperless", "github", "gitea"


class Line:
    """It sees all of noneof's requests. `interfere` may answer one itself, or raise."""

    def __init__(self, monkeypatch):
        self.requests, self.stand_in, self.interfere = [], None, lambda request, send: send()
        usual = httpx.HTTPTransport.handle_request

        def handle(transport, request):
            if not request.headers["user-agent"].startswith("noneof"):
                return usual(transport, request)
            self.requests.append(request)
            is_local = request.url.host == "127.0.0.1"
            return self.interfere(
                request,
                lambda: usual(transport, request) if is_local else self.stand_in.answer(request),
            )

        monkeypatch.setattr(httpx.HTTPTransport, "handle_request", handle)
        monkeypatch.setattr("noneof.connectors.http.FIRST_WAIT_SECONDS", 0)
        monkeypatch.setattr("noneof.connectors.trackers.issues.GITHUB_WRITE_SECONDS", 0)
        # The tests' people are quicker than any author.
        monkeypatch.setattr("noneof.connectors.trackers.issues._AT_FIRST_SECONDS", -1)

    def writes(self):
        return [each for each in self.requests if each.method != "GET"]


def new_system(kind, request):
    line = request.getfixturevalue("line")
    if kind == "gitea":
        system = gitea.Repository(request.getfixturevalue("_gitea"))
    elif kind == "github":
        line.stand_in = system = stand_ins.GitHub()
    else:
        line.stand_in = (system := paperless.Archive()).stand_in
    request.getfixturevalue("monkeypatch").setenv(f"NONEOF_{kind.upper()}_TOKEN", system.token)
    system.fields = ("document_type", "tags") if kind == "paperless" else ("area", "labels")
    system.settings = {"inbox": system.address} | (
        {} if kind == "paperless" else {"label_column": "area/*"}
    )
    return system
