"""Sphinx's settings. Nothing here makes a page ask another server for a script, a font or a style."""

import re

from docutils import nodes
from numpy.typing import ArrayLike
from sphinx.util.typing import stringify_annotation

from moml_lite.course.webpage import mathml
from scripts.site.reference import as_rst

project = html_title = "moml-lite"
author = "The moml-lite authors"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.viewcode"]
exclude_patterns = ["originals"]
suppress_warnings = ["myst.header"]

myst_enable_extensions = ["amsmath", "dollarmath"]
myst_dmath_double_inline = True
myst_heading_anchors = 4
myst_update_mathjax = False
nb_execution_mode = "off"
nb_merge_streams = True

autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
autodoc_preserve_defaults = True
add_module_names = False
maximum_signature_line_length = 100
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["math.css", "site.css"]
html_favicon = "static/icon.svg"
html_copy_source = html_show_copyright = False
html_math_renderer = "mathml"
html_theme_options = {"top_of_page_buttons": []}

ARRAY_LIKE = re.compile(
    "|".join(re.escape(stringify_annotation(ArrayLike, mode)) for mode in ("smart", "fully-qualified-except-typing"))
)


def inline_math(writer, node):
    """Equations become MathML, which browsers draw by themselves."""
    writer.body.append(mathml(node.astext()))
    raise nodes.SkipNode


def block_math(writer, node):
    writer.body.append(f'<div class="equation">{mathml(node.astext(), display="block")}</div>')
    raise nodes.SkipNode


def plain_docstring(app, what, name, item, options, lines):
    lines[:] = as_rst(lines)


def plain_defaults(app, what, name, item, options, signature, returned):
    """Sphinx cannot parse the <factory> in a dataclass's signature, and spells out NumPy's ArrayLike in full."""
    return tuple(
        text and ARRAY_LIKE.sub("ArrayLike", text.replace("<factory>", "...")) for text in (signature, returned)
    )


def keep_outputs_out_of_search(app, tree):
    for node in tree.findall(nodes.raw):
        if "text_html" in node["classes"]:
            node["classes"].append("no-search")


def setup(app):
    app.add_html_math_renderer("mathml", (inline_math, None), (block_math, None))
    app.connect("autodoc-process-docstring", plain_docstring)
    app.connect("autodoc-process-signature", plain_defaults)
    app.connect("doctree-read", keep_outputs_out_of_search)
