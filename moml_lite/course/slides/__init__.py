"""A lesson as a deck: `blocks` chooses what is shown, and static/deck.js fills the slides with it."""
