"""The service over HTTP: parse a request, call what is below, show the result."""
