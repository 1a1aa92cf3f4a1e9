site_name: glaucoma-pipeline
site_description: Glaucoma detection in fundus photographs, on a plain CPU
theme:
  name: material
  font: false # the pages load nothing from other sites
  features: [navigation.sections, content.code.copy]
nav:
  - index.md
  - install.md
  - Tutorials: [tutorial-screening.md, tutorial-research.md]
  - Screening: [screening.md, patients.md, calibration.md, review.md, model-card.md]
  - Research: [comparing.md, own-features.md, studies.md, methods.md, results.md]
  - Files: [data.md, labels.md]
  - Reference: [python.md, reference.md, glossary.md, speed.md, architecture.md]
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            preload_modules: [cdr, features]
            heading_level: 3
            show_root_heading: true
            show_source: false
            separate_signature: true
