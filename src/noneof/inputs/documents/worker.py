"""A reader process: answers one request after another over its standard streams."""

import os
import pickle
import signal

from noneof.errors import UnreadableError
from noneof.inputs.documents.pages import PageSource


def main() -> None:
    # systemd and Ctrl+C signal the whole group. A reader finishes its file, and ends with its parent.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    # Libraries print, so the answers get a descriptor of their own.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def send(answer: object) -> None:
        pickle.dump(answer, answers)
        answers.flush()

    send("ready")
    requests = os.fdopen(0, "rb")
    while requests.peek(1):
        job, example, settings, password, cache = pickle.load(requests)
        source = PageSource(settings, password, cache, on_page=lambda: send("working"))
        try:
            send(getattr(source, job)(example))
        except UnreadableError as error:
            send(error)
        except ImportError as error:
            send(ImportError(str(error)))
        except Exception as error:  # Parsers fail in many ways on damaged files.
            send(UnreadableError(f"the file is damaged ({type(error).__name__}: {error})"))


if __name__ == "__main__":
    main()
