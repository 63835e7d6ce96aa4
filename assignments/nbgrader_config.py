"""nbgrader reads this when it is run in this folder."""

c = get_config()  # noqa: F821
c.CourseDirectory.course_id = "moml-lite"
c.Execute.timeout = 120  # seconds for a cell; importing PyTorch can take most of the default 30
