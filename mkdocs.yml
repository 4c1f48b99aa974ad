site_name: qcformal
site_description: Exact verification for robust learning
site_dir: build/site
# Links name files, so the pages open from disk as well as from a server.
use_directory_urls: false
strict: true
hooks: [docs/hooks/pages.py, docs/hooks/reference.py]
exclude_docs: hooks/
watch: [qcformal]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  icon: {logo: material/check-circle-outline}
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      primary: blue grey
      toggle: {icon: material/weather-night, name: Dark}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: blue grey
      toggle: {icon: material/weather-sunny, name: Light}

markdown_extensions:
  - pymdownx.arithmatex: {generic: true, inline_syntax: [dollar], block_syntax: [dollar]}
  - pymdownx.escapeall
  - pymdownx.superfences
  - tables
  - toc:
      permalink: true
      # The anchors that a git host gives.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search:
      separator: '[\s\-.,:()]+'
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warn_missing_types: false}
            docstring_section_style: list
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - Start:
      - index.md
      - check-a-bound.md
      - learning-loop.md
      - audit-a-model.md
  - Topics:
      - Queries:
          - conventions.md
          - oracle.md
          - extending.md
          - certificates.md
      - Auditing models:
          - compare.md
          - explaining.md
          - real-models.md
          - pipelines.md
          - boosted-trees.md
          - networks.md
          - distillation.md
      - Learning theory:
          - risk.md
          - learning.md
          - dimensions.md
          - minimax.md
          - Quantifier elimination: symbolic.md
      - Attacks:
          - games.md
          - Simulations: simulations.md
      - Checking mathematics:
          - claims.md
          - findings.md
          - Open questions: results.md
          - lean.md
      - The program:
          - command-line.md
          - file-formats.md
          - performance.md
          - architecture.md
  # docs/hooks/reference.py adds the generated pages to the last section.
  - API reference:
      - reference.md
