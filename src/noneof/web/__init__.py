"""One application for `run`, `serve` and `review`: the API and the page."""
