"""The API, the WebSub callback and the pages. Routes only translate, call and present. Start at `app.py`."""
