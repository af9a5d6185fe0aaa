site_name: prepline
site_description: Turn raw tables into model-ready features, and get the same features in production.
site_dir: build/site
theme:
  name: readthedocs
  highlightjs: false

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            filters: ["!^_"]
            heading_level: 3
            inherited_members: false
            members_order: source
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Start: [index.md, tutorial.md, recipes.md]
  - Read and clean a table: [files.md, cleaning.md, missing-and-outliers.md]
  - Make features:
      - auto.md
      - discovery.md
      - numbers-and-dates.md
      - categories.md
      - text-and-images.md
      - history.md
  - Prepare the training set: [target.md, roles.md, splits.md, sampling.md, selection.md]
  - Train and check: [scikit-learn.md, proof.md, report.md]
  - Go to production: [predictions.md, serving.md, export.md, scale.md, monitoring.md]
  - Reference: [api.md, steps.md, export-support.md, format.md, limits.md, performance.md]
  - Extend: [writing-a-step.md, architecture.md]
