"""Execute the lessons that are out of date into build/, and build the site in build/site."""

import sys

from moml_lite.course.lessons import find_lessons
from scripts.site.build import build_site, executed
from scripts.site.manual import ROOT

BUILD = ROOT / "build"

try:
    build_site({lesson: executed(lesson, BUILD) for lesson in find_lessons(sys.argv[1:])}, BUILD / "site")
except ValueError as error:
    sys.exit(str(error))
print("The site is in build/site. To read it: python3 -m http.server --bind 127.0.0.1 --directory build/site")
