"""Tables, folders, documents and sound files to examples."""
