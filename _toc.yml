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
      - file: map
      - file: groups
  - caption: Beyond the paper
    chapters:
      - file: robustness
      - file: taste
      - file: carry-over
      - file: refined
      - file: answer
  - caption: Run a study
    chapters:
      - file: planning
      - file: causal
      - file: experiment
      - file: lab-study
      - file: own-data
      - file: studies
  - caption: The course
    chapters:
      - file: teaching
      - file: lesson-1
      - file: lesson-2
      - file: lesson-3
      - file: lesson-4
      - file: lesson-5
      - file: glossary
  - caption: Manual
    chapters:
      - file: install
      - file: commands
      - file: python
      - file: methods
      - file: speed
      - file: contributing
      - file: changelog
      - file: provenance
      - file: references
