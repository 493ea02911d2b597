"""Files of strings with their rewritings, such as lexicons. `pair_files` chooses the reader."""
