open("conf-was-run", "w")

project = "The Example Manual"
exclude_patterns = ["_parts"]
extlinks = {"ticket": ("https://help.example.org/%s", "ticket %s")}
html_context = {"github_user": "centre", "github_repo": "manual", "github_version": "main"}
rst_epilog = """
.. |cluster| replace:: Castor
"""
