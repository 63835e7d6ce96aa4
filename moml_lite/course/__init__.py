"""The lessons as files: copies for students, running them, and their web pages."""
