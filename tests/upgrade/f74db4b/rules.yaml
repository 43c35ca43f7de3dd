format: 1
rules:
- key: site.licence
  scheduler: gridengine
  family: exit
  cause: launch-failure
  exit_codes:
  - 1
  - 42
  retry_helps: true
  meaning: The licence server refused it.
  runbook: https://wiki.example.com/licences
- key: yarn.exit.physical-memory
  scheduler: yarn
  advice: Zwölf GB is "the most" here.
- key: yarn.exit.sigkill
  scheduler: yarn
  cluster: yarn
  enabled: false
