"""The experiments of the ShareTrace poster."""
