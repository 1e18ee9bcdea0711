# The manual as a site: `mkdocs serve`, or `mkdocs build --strict`. It needs no network.
site_name: psro_ro
site_dir: outputs/site
use_directory_urls: false # so that the built pages also open from disk
hooks: [scripts/manual_hooks.py] # adds index.md, changelog.md and all-settings.md
watch: [README.md, CHANGELOG.md, conf, psro_ro]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

extra_css: [site.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: google
            docstring_section_style: list
            docstring_options: { warn_missing_types: false }
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_source: false
            show_labels: false
            show_attribute_values: false
            show_signature_annotations: true

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Concepts: concepts.md
  - Bring your game:
      - Which way?: your-game.md
      - files.md
      - openspiel.md
      - simulators.md
      - pettingzoo.md
  - Games:
      - bargaining.md
      - game-trees.md
      - large-trees.md
      - roles.md
      - attack-graphs.md
  - Solving:
      - best.md
      - solvers.md
      - algorithms.md
      - learning.md
      - extending.md
  - Running:
      - settings.md
      - python.md
      - sweeps.md
      - run-folder.md
      - explain.md
      - reports.md
      - wandb.md
  - Reference:
      - all-settings.md
      - api/run.md
      - api/games.md
      - api/parts.md
      - api/files.md
      - api/methods.md
  - About:
      - results.md
      - performance.md
      - architecture.md
      - changelog.md
