# The compiled libraries come from conda-forge. pip adds ynat and the rest.
name: ynat
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - arviz>=0.23,<1
  - pymc>=5.28,<6
  - numba>=0.60
  - pandas>=3
  - pip
  - pip:
      - -e .
