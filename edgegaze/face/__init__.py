"""Finding and following a face, and cutting out its eyes."""
