site_name: dfuzzy
site_description: Models that a person can read, trained on data of any size
strict: true
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            heading_level: 3
nav:
  - index.md
  - Using dfuzzy:
      - models.md
      - worked-example.md
      - command-line.md
      - pipelines.md
      - data.md
      - images.md
      - out-of-core.md
      - searches.md
      - evaluation.md
      - studies.md
      - clusters.md
  - Reading a model:
      - rules.md
      - explaining.md
      - report.md
      - sql.md
  - Methods:
      - id-tsk-fc.md
      - id-tsk-fc-published.md
      - h-tsk-fs.md
      - tsk.md
      - clustering.md
      - trees.md
      - bags.md
  - Reference:
      - formats.md
      - saving.md
      - api.md
      - contributing.md
  - Benchmarks:
      - benchmarks/index.md
      - benchmarks/idtsk.md
      - benchmarks/engine.md
      - benchmarks/hierarchical.md
      - benchmarks/trees.md
      - benchmarks/bags.md
      - benchmarks/papers.md
      - benchmarks/search.md
      - benchmarks/metrics.md
      - benchmarks/ingest.md
      - benchmarks/explain.md
      - benchmarks/clusters.md
      - benchmarks/wide.md
