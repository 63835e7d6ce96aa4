"""Names in a notebook's outputs that both the pictures and the course's tools must know."""

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
HAS_STILL = "moml_lite_still"  # in an output's metadata: without its widget, it still shows what the widget did
NEXT_STILL = '<hr class="moml-next">'  # between the settings of one set of controls, where they are exported
