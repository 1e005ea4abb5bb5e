"""`run`: one thread visits the connectors, one learns, one calls the webhook, and the service answers."""

import math
import threading
import time
from contextlib import suppress
from importlib import import_module

from noneof.errors import AwayError, log
from noneof.support import polling
from noneof.workspace import notices
from noneof.workspace.site import Site
from noneof.workspace.sorting import log_filing

RETRY_SECONDS = 300.0
_NOTICE_SECONDS = 30
# Erasing a text rewrites the index of all.
_TIDY_SECONDS = 600
# These import themselves in circles, which fails if two threads are the first to use them at once.
_NEEDED_BY_ALL_THREADS = "scipy.cluster.hierarchy", "scipy.optimize", "sklearn.linear_model"


def one_round(site: Site) -> None:
    """Does all that `run` does, once.

    Learning comes first, so that the new version judges the inbox. That is filed even if it fails.
    """
    pipeline = site.pipeline
    pipeline.filed.on_filed = log_filing
    for connector in (pipeline.home, *pipeline.others):
        with suppress(AwayError):  # The visit will run into the same fault.
            pipeline.exchange(connector)
    try:
        site.learn()
        site.learner.read_again()
    finally:
        try:
            pipeline.visit()
            site.tidy()
        finally:
            _call_webhook_once(site)


def _call_webhook_once(site: Site) -> None:
    notices.announce(site)
    try:
        site.pipeline.call_webhook(watching=False)
    except AwayError as error:
        log.warning(str(error))


class Loop:
    """Keeps a workspace at work, in threads of its own, while it is entered."""

    def __init__(self, site: Site) -> None:
        for module in _NEEDED_BY_ALL_THREADS:
            import_module(module)
        self._site, self._stopping, self._has_learned = site, threading.Event(), False
        self._announced, self._tidied, stopping = -math.inf, -math.inf, self._stopping
        steps = (
            (self._visit, stopping),
            (self._learn, stopping, RETRY_SECONDS),
            (self._call, stopping),
        )
        self._threads = [
            threading.Thread(target=polling.repeat, args=each, daemon=True) for each in steps
        ]

    def __enter__(self) -> None:
        for thread in self._threads:
            thread.start()

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(1)
            if thread.is_alive():
                log.info("Finishing a step. To stop at once, press Ctrl+C again; nothing is lost.")
                thread.join()

    def _visit(self) -> bool:
        pipeline, last = self._site.pipeline, self._site.ledger.database.last
        pipeline.filed.on_filed, before = log_filing, last("decisions")
        pipeline.visit(watching=True, is_stopping=self._stopping.is_set)
        return last("decisions") != before or any(each.awaits for each in pipeline.others)

    def _call(self) -> bool:
        if time.monotonic() > self._announced + _NOTICE_SECONDS:
            self._announced = time.monotonic()
            notices.announce(self._site)
        self._site.pipeline.call_webhook(watching=True)
        return True

    def _learn(self) -> bool:
        """Learns if that is due. The first round also finishes whatever a killed run had left."""
        site = self._site
        if self._has_learned and not site.learner.is_due():
            if time.monotonic() > self._tidied + _TIDY_SECONDS:
                self._tidied = time.monotonic()
                site.tidy()
            return False
        before = site.ledger.versions.at_work()["number"]
        if (version := site.learn()) != before:
            log.info(f"Version {version} is at work.")
        if not self._has_learned:
            site.learner.read_again()
        self._has_learned = True
        return True
