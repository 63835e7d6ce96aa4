"""nbgrader reads this when it is run in this folder."""

import os
import sysconfig

c = get_config()  # noqa: F821
c.CourseDirectory.course_id = "moml-lite"
c.Execute.timeout = 120  # seconds for a cell; importing PyTorch can take most of the default 30

# nbgrader starts `alembic` by name to make its gradebook, which would fail in an environment that was not activated.
os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
