# The compiled libraries come from conda-forge. pip adds ynat and the rest.
name: ynat
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14
  - arviz>=1.4
  - pymc>=6.5
  - numba>=0.61
  - pandas>=3
  - pip
  - pip:
      - -e .
