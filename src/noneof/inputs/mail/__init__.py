"""Mail, wherever it is kept. Every kind becomes a MIME message, which `mime.py` reads."""
