"""ShareTrace on Ray actors, each of which holds one part of the graph."""
