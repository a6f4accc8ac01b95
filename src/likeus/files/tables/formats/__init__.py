"""Files into sheets and back, with one module for each kind of file."""
