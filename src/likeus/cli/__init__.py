"""Arguments in, one library call, output out."""
