"""Tables: their cells, their schema, the first passes over them, and the files that hold them."""
