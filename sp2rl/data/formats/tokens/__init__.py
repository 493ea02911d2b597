"""Files of tokens with their tags. `token_files` chooses the reader."""
