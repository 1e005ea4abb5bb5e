"""A mailbox as an inbox. Its mails are sorted as files are, and the server is kept in step with those."""
