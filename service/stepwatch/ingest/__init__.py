"""From files to stored results: unpack, recognise, parse, store."""
