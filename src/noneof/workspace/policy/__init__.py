"""What to file, what to audit and what to ask. All of it follows from the ledger."""
