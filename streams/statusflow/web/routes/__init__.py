"""The handlers of the API's paths. Each takes the request, and a view of what its client may see."""
