"""A model behind HTTP. `app` is the ASGI application, and `server` runs it."""
