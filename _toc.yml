# The site is flat: each name is a file in book/ or notebooks/.
format: jb-book
root: index
parts:
  - caption: The replication
    chapters:
      - file: task
      - file: behaviour
      - file: models
      - file: fitting
      - file: comparison
      - file: individuals
      - file: predictions
      - file: recovery
      - file: scorecard
      - file: groups
  - caption: Beyond the paper
    chapters:
      - file: new-model
      - file: robustness
      - file: distinguishing
      - file: population
      - file: behaving
      - file: taste
      - file: refined
  - caption: Manual
    chapters:
      - file: own-data
      - file: commands
      - file: python
      - file: methods
      - file: provenance
