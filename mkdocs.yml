# The manual as a site: pip install -e ".[docs]", and then mkdocs serve.
site_name: rlrun

theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from another host. Pygments colours the code instead
extra_css: [site.css]

use_directory_urls: false  # so that the built pages also open with no server

# With these, a dead link or anchor, or a page that the nav lacks, fails the build.
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [.ci/help_texts.py]
            heading_level: 3
            members: false
            show_root_heading: true
            show_source: false
            show_bases: false
            separate_signature: true
            merge_init_into_class: true
            show_labels: false
            line_length: 100
            docstring_options: {returns_multiple_items: false}

nav:
  - index.md
  - Start:
      - getting-started.md
      - concepts.md
      - tutorial.md
  - Choose a method:
      - gem-guide.md
      - prediction.md
      - learners.md
      - control.md
      - control-metrics.md
      - emphasis.md
      - networks.md
      - streaming.md
  - Other kinds of task:
      - gymnasium.md
      - trained-agent.md
      - continuing.md
      - series.md
  - Run experiments:
      - sweeps.md
      - configs.md
      - clusters.md
      - python.md
  - Read and share results:
      - results.md
      - plots.md
      - provenance.md
      - studies.md
  - Write your own:
      - own-learner.md
      - own-task.md
      - own-exploration.md
      - own-target.md
      - compiled-python.md
  - Reference:
      - api.md
      - scorecards.md
      - performance.md
      - architecture.md
