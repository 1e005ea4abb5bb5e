"""PDFs and scans to pages of words, boxes and pixels."""
