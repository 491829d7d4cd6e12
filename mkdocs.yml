site_name: statusflow
site_description: What broke, why, and what changed before it.
# The built pages then also work when they are opened as files.
use_directory_urls: false
strict: true

theme:
  name: material
  # The default fonts are fetched from Google by each reader's browser.
  font: false
  features: [navigation.tabs, navigation.footer, content.code.copy, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # The same anchors as GitHub makes, so that a link works in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start:
      - index.md
      - start/first-diagnosis.md
      - start/install.md
  - Guides:
      - guides/investigate.md
      - guides/get-notified.md
      - guides/gate-a-deploy.md
      - guides/look-back.md
      - guides/add-a-rule.md
      - guides/add-a-signature.md
  - Concepts:
      - concepts/from-crash-to-alert.md
      - concepts/incidents.md
      - concepts/with-or-without-kafka.md
      - concepts/guarantees.md
  - Operate:
      - operate/deploy.md
      - operate/clusters.md
      - operate/cloudpods.md
      - operate/feeding.md
      - operate/kafka.md
      - operate/sizing.md
      - operate/security.md
      - operate/access.md
      - operate/monitoring.md
      - operate/upgrades.md
      - operate/backups.md
      - operate/runbook.md
  - Reference:
      - reference/glossary.md
      - reference/commands.md
      - reference/answers.md
      - reference/settings.md
      - reference/reasons.md
      - reference/signatures.md
      - reference/diagnosis.md
      - Kinds:
          - reference/kinds/index.md
          - reference/kinds/shared.md
          - reference/kinds/core.md
          - reference/kinds/kserve.md
          - reference/kinds/kubeflow.md
          - reference/kinds/scheduling.md
          - reference/kinds/platforms.md
          - reference/kinds/kuscia.md
          - reference/kinds/llm.md
      - reference/rules.md
      - reference/notify.md
      - reference/wait.md
      - reference/history.md
      - reference/status-page.md
      - reference/http-api.md
      - reference/mcp.md
      - reference/python.md
      - reference/metrics.md
      - reference/input.md
      - reference/messages.md
      - reference/performance.md
  - Contribute:
      - contribute/development.md
      - contribute/architecture.md
      - contribute/new-kind.md
      - contribute/new-rule.md
      - contribute/fault-run.md
      - contribute/releasing.md
