"""The review page: a worklist in the browser, over the same code as `screen`."""
