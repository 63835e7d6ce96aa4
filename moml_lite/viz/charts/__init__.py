"""Charts in the course's colours: matplotlib for stored figures, Plotly to hover and zoom."""
