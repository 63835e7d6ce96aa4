"""The lessons as files: copies for students, running them, their web pages and slides, and the assignments."""
