"""What is to be drawn: Results, Motions and poses, placed in space. The viewer and the charts both start here."""
