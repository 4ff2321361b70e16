site_name: aapi_random
theme:
  name: material
  font: false
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          # Not the default, under which the checkout would hide the installed package.
          paths: [docs]
          options:
            # It would import each compiled module, also one for instructions that this processor lacks.
            allow_inspection: false
            extensions: [scripts/imported_docstrings.py]
            docstring_options: { warn_missing_types: false }
            docstring_section_style: list
            merge_init_into_class: true
            separate_signature: true
            line_length: 88
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_toc_entry: false
            show_source: false
extra_css: [site.css]
validation: { anchors: warn }
exclude_docs: measured/*.md
markdown_extensions:
  - tables
  - toc: { permalink: true }
  - pymdownx.superfences
  - pymdownx.snippets: { base_path: [docs], check_paths: true }
nav:
  - Quick start: index.md
  - Guides:
      - install.md
      - agnostic.md
      - reproducibility.md
      - variance.md
      - devices.md
      - libraries.md
      - jax.md
      - torch.md
      - logsumexp.md
      - compiled.md
      - recipes.md
      - migrating.md
  - Distributions:
      - Guide: distributions.md
      - classes.md
      - Methods: densities.md
      - fitting.md
      - own_law.md
  - Reference:
      - API:
          - api.md
          - reference/generator.md
          - reference/functions.md
          - reference/stats.md
          - reference/methods.md
          - reference/special.md
          - reference/plugin.md
      - accuracy.md
      - performance.md
      - limits.md
      - stream.md
      - support.md
  - Extending:
      - plugins.md
      - conformance.md
      - architecture.md
