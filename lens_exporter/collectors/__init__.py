"""One module an area, each declaring its families beside the code that fills them."""
