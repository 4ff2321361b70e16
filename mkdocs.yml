site_name: aapi_random
theme:
  name: material
  font: false
hooks: [scripts/api_reference.py]
exclude_docs: measured/*.md
markdown_extensions:
  - tables
  - toc: { permalink: true }
  - pymdownx.superfences
  - pymdownx.snippets: { base_path: docs, check_paths: true }
nav:
  - Quick start: index.md
  - Guides:
      - agnostic.md
      - reproducibility.md
      - devices.md
      - libraries.md
      - densities.md
      - logsumexp.md
      - fitting.md
      - migrating.md
  - Reference:
      - api.md
      - accuracy.md
      - performance.md
      - limits.md
      - stream.md
      - support.md
  - Extending:
      - plugins.md
      - conformance.md
      - architecture.md
