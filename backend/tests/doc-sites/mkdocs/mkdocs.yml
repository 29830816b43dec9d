site_name: The Example Guide
site_url: https://docs.example.org/guide/
repo_url: https://git.example.org/centre/docs
edit_uri: edit/main/docs/

nav:
  - Welcome: index.md
  - Jobs:
      - jobs/index.md
      - First job: jobs/First_Job.md
      - Every construct: jobs/constructs.md
  - Reference:
      - Limits: limits.md
      - Slurm's manual: https://slurm.example.org/

exclude_docs: |
  *.private.md

extra:
  cluster: Castor

hooks:
  - hooks.py

plugins:
  - search
  - autorefs
  - macros:
      include_dir: partials
  - redirects:
      redirect_maps:
        old/start.md: jobs/First_Job.md

markdown_extensions:
  - abbr
  - admonition
  - attr_list
  - def_list
  - footnotes
  - md_in_html
  - pymdownx.arithmatex
  - pymdownx.blocks.caption
  - pymdownx.details
  - pymdownx.keys
  - pymdownx.magiclink
  - pymdownx.mark
  - pymdownx.snippets
  - pymdownx.tabbed
  - pymdownx.emoji:
      emoji_index: !!python/name:material.extensions.emoji.twemoji
  - pymdownx.superfences:
      custom_fences:
        - name: mermaid
          format: !!python/name:pymdownx.superfences.fence_code_format
