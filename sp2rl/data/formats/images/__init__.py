"""Images with their masks. `image_files` chooses the reader."""
