"""Sphinx's settings for `gallery site`."""

project = html_title = "picker-gallery"
extensions = ["myst_nb", "sphinx_copybutton", "sphinx_design"]
html_theme = "furo"
html_static_path = ["_static"]
html_css_files = ["gallery.css"]
html_js_files = [("reading.js", {"defer": "defer"})]
templates_path = ["_templates"]
exclude_patterns = ["downloads"]
html_show_copyright = False
html_copy_source = False
html_use_index = False
myst_enable_extensions = ["colon_fence"]
myst_heading_anchors = 3
smartquotes = False
nb_execution_mode = "off"
nb_merge_streams = True
suppress_warnings = ["misc.highlighting_failure"]
