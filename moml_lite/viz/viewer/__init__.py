"""The scrubber: a widget, a page that stands alone, and stills and GIFs made without a browser."""
